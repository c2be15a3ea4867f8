// The check kernels of cp.async, bulk copies and TMA.
#pragma once

#include <lanewise/ptx_atoms/bulk_copy.cuh>
#include <lanewise/ptx_atoms/cp_async.cuh>
#include <lanewise/validators/harness/trial.cuh>

namespace lw::validators {

template <Form F>
LW_DEVICE auto policy_for() {
  if constexpr (F.cache_hint) {
    return CachePolicy::evict_first();
  } else {
    return lw::detail::NoPolicy{};
  }
}

/// Tries each power of two from `Bytes` up to a chunk.
template <Form F, int Bytes = 1>
LW_DEVICE void issue_cp_async(const Choice& choice, SharedAddress to, const char* from, int source_bytes) {
  if constexpr (Bytes < chunk_bytes) issue_cp_async<F, 2 * Bytes>(choice, to, from, source_bytes);
  if constexpr (copies(F, Bytes)) {
    if (choice.bytes != Bytes) return;
    using Op = Instruction<F>;
    const auto mode = static_cast<CpAsyncMode>(choice.branch);
    const auto policy = policy_for<F>();
    if (mode == CpAsyncMode::whole) Op::template run<Bytes>(to, from, policy);
    if (mode == CpAsyncMode::source_bytes) Op::template run<Bytes>(to, from, SourceBytes{source_bytes}, policy);
    if (mode == CpAsyncMode::ignore_source) Op::template run<Bytes>(to, from, IgnoreSource{source_bytes == 0}, policy);
  }
}

/// Commits two groups, and reads the first while the second may still be in flight.
template <Form F>
LW_DEVICE void check_cp_async(const CheckLaunch& launch) {
  static_assert(cp_async_groups == 2);
  constexpr int part_words = cp_async_part_bytes / sizeof(Word);
  const Trial trial = begin_trial(launch);
  const auto* const orders = reinterpret_cast<const CopyOrder*>(trial.in);
  const auto* const source = reinterpret_cast<const char*>(orders + cp_async_groups * warp_lanes);
  Word* const shared = shared_image();
  poison_words(shared, cp_async_groups * part_words);
  __syncthreads();
#pragma unroll
  for (int group = 0; group < cp_async_groups; ++group) {
    const CopyOrder order = orders[group * warp_lanes + threadIdx.x];
    const SharedAddress to = shared_address(shared) + order.to;
    issue_cp_async<F>(launch.choice, to, source + order.from, order.bytes);
    cp_async_commit();
  }
  cp_async_wait<1>();
  __syncthreads();
  copy_words(trial.out, shared, part_words);
  cp_async_wait<0>();
  __syncthreads();
  copy_words(trial.out + part_words, shared + part_words, part_words);
}

inline constexpr int bulk_words = bulk_bytes / sizeof(Word);

/// Block 0 issues the load. With multicast, every block of the cluster shows what its shared memory then holds.
template <Form F>
LW_DEVICE void check_bulk_load(const CheckLaunch& launch) {
  constexpr int blocks = bulk_blocks(F);
  const Trial trial = begin_trial(launch, blocks);
  const auto* const order = reinterpret_cast<const CopyOrder*>(trial.in);
  const int rank = F.multicast ? cluster_rank() : 0;
  const auto mask = static_cast<unsigned short>(launch.choice.value);
  const bool receives = (mask >> rank & 1) != 0;
  Word* const shared = shared_image();
  const Barrier barrier{shared_address(shared + bulk_words)};
  const auto sync = [] { F.multicast ? cluster_sync() : __syncthreads(); };

  poison_words(shared, bulk_words);
  if (threadIdx.x == 0) {
    barrier.init(1);
    barrier.arrive_expecting(receives ? order->bytes : 0);
    fence_barrier_init();
  }
  fence_async_proxy();
  sync();
  if (threadIdx.x == 0 && rank == 0) {
    const SharedAddress to = shared_address(shared);
    const Delivery delivery{barrier, mask};
    if constexpr (F.tensor_rank == 0) {
      const char* const source = reinterpret_cast<const char*>(order + 1);
      Instruction<F>::run(to + order->to, source + order->from, order->bytes, delivery, policy_for<F>());
    } else {
      Instruction<F>::run(to, launch.maps[trial.index], BoxOrigin{order->from, order->to}, delivery, policy_for<F>());
    }
  }
  barrier.wait(0);
  sync();
  copy_words(trial.out + rank * bulk_words, shared, bulk_words);
}

template <Form F>
LW_DEVICE void check_bulk_store(const CheckLaunch& launch) {
  const Trial trial = begin_trial(launch);
  const auto* const order = reinterpret_cast<const CopyOrder*>(trial.in);
  Word* const shared = shared_image();
  copy_words(shared, reinterpret_cast<const Word*>(order + 1), bulk_words);
  fence_async_proxy();
  __syncthreads();
  if (threadIdx.x != 0) return;
  const SharedAddress from = shared_address(shared);
  if constexpr (F.tensor_rank == 0) {
    void* const to = reinterpret_cast<char*>(trial.out) + order->to;
    Instruction<F>::run(to, from + order->from, order->bytes, policy_for<F>());
  } else {
    Instruction<F>::run(launch.maps[trial.index], BoxOrigin{order->from, order->to}, from, policy_for<F>());
  }
  bulk_commit();
  bulk_wait();
}

}  // namespace lw::validators
