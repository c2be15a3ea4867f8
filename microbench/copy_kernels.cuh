// Every SM streams chunks of global memory. The last block then writes what it received, as evidence.
#pragma once

#include <lanewise/microbench/probe_ring.cuh>
#include <lanewise/microbench/stopwatch.cuh>
#include <lanewise/ptx_atoms/cp_async.cuh>

namespace lw::microbench {

LW_DEVICE const char* chunk_address(const ProbeLaunch& launch, int chunk) {
  return reinterpret_cast<const char*>(launch.in) + 1LL * chunk * launch.copy.chunk_bytes;
}

LW_DEVICE void write_last_stage(const ProbeLaunch& launch) {
  if (blockIdx.x != gridDim.x - 1) return;
  const int words = launch.copy.chunk_bytes / static_cast<int>(sizeof(Word));
  const int stage = (launch.iterations - 1) % launch.copy.stages;
  validators::copy_words(launch.out, validators::shared_image() + stage * words, words);
}

/// Writes the sum of every word that the thread loaded.
LW_DEVICE void time_plain_loads(const ProbeLaunch& launch) {
  Word sum = 0;
  Stopwatch watch;
#pragma unroll 1
  for (int iteration = 0; iteration < launch.iterations; ++iteration) {
    const char* from = chunk_address(launch, launch.copy.chunk(iteration, blockIdx.x, gridDim.x));
    Word words[plain_loads][4];
#pragma unroll
    for (int i = 0; i < plain_loads; ++i) {
      asm volatile("ld.global.cg.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(words[i][0]), "=r"(words[i][1]), "=r"(words[i][2]), "=r"(words[i][3])
                   : "l"(from + threadIdx.x * chunk_bytes + i * plain_load_threads * chunk_bytes));
    }
#pragma unroll
    for (int i = 0; i < 4 * plain_loads; ++i) sum += words[i / 4][i % 4];
  }
  watch.stop(launch);
  // Every block writes, or the compiler might skip the others' loads.
  launch.out[(gridDim.x - 1 - blockIdx.x) * blockDim.x + threadIdx.x] = sum;
}

template <Form F, int Bytes, int Stages>
LW_DEVICE void time_cp_async(const ProbeLaunch& launch) {
  constexpr int sweep = cp_async_threads * Bytes;
  const int own = static_cast<int>(threadIdx.x) * Bytes;
  const SharedAddress base = shared_address(validators::shared_image()) + own;
  Stopwatch watch;
#pragma unroll 1
  for (int iteration = 0; iteration < launch.iterations; ++iteration) {
    const char* from = chunk_address(launch, launch.copy.chunk(iteration, blockIdx.x, gridDim.x)) + own;
    const SharedAddress to = base + iteration % Stages * cp_async_stage_bytes;
#pragma unroll
    for (int offset = 0; offset < cp_async_stage_bytes; offset += sweep) {
      Instruction<F>::template run<Bytes>(to + offset, from + offset);
    }
    cp_async_commit();
    cp_async_wait<Stages - 1>();
  }
  cp_async_wait();
  __syncthreads();
  watch.stop(launch);
  write_last_stage(launch);
}

/// Each block of a cluster asks for its own part of every chunk.
template <Form F>
LW_DEVICE void produce_chunks(const ProbeLaunch& launch, ProbeRing ring) {
  const CopyPlan& plan = launch.copy;
  const int blocks = F.multicast ? plan.cluster : 1;
  const int rank = F.multicast ? cluster_rank() : 0;
  const int part_bytes = plan.chunk_bytes / blocks;
  const int reader = static_cast<int>(blockIdx.x) / blocks;
  const int readers = static_cast<int>(gridDim.x) / blocks;
#pragma unroll 1
  for (int iteration = 0; iteration < launch.iterations; ++iteration, ring.advance()) {
    const int chunk = plan.chunk(iteration, reader, readers);
    const Delivery delivery{ring.begin_fill(), static_cast<unsigned short>((1 << blocks) - 1)};
    const SharedAddress to = ring.data() + rank * part_bytes;
    if constexpr (F.tensor_rank == 0) {
      Instruction<F>::run(to, chunk_address(launch, chunk) + rank * part_bytes, part_bytes, delivery);
    } else {
      const int box = chunk * blocks + rank;
      const int box_row = box >> plan.boxes_across_log2;
      const BoxOrigin origin{(box - (box_row << plan.boxes_across_log2)) * plan.box_cols, box_row * plan.box_rows};
      Instruction<F>::run(to, launch.maps[0], origin, delivery);
    }
  }
}

/// Of the `bulk_copy_threads`, the second warp frees each stage as soon as it is full.
template <Form F>
LW_DEVICE void time_bulk_copies(const ProbeLaunch& launch) {
  const int blocks = F.multicast ? launch.copy.cluster : 1;
  ProbeRing ring(shared_address(validators::shared_image()), launch.copy.stages, launch.copy.chunk_bytes);
  ring.initialise(blocks);
  if constexpr (F.multicast) cluster_sync();
  Stopwatch watch;
  if (threadIdx.x == 0) {
    produce_chunks<F>(launch, ring);
  } else if (threadIdx.x >= warp_lanes && static_cast<int>(threadIdx.x) < warp_lanes + blocks) {
#pragma unroll 1
    for (int left = launch.iterations; left > 0; --left, ring.advance()) {
      ring.wait_until_full();
      if constexpr (F.multicast) {
        ring.empty(ring.stage()).arrive_in(static_cast<int>(threadIdx.x) - warp_lanes);
      } else {
        ring.empty(ring.stage()).arrive();
      }
    }
  }
  __syncthreads();
  if constexpr (F.multicast) cluster_sync();  // No block may leave while another still signals it.
  watch.stop(launch);
  write_last_stage(launch);
}

}  // namespace lw::microbench
