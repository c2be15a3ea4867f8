// The timed loops of ldmatrix, stmatrix, movmatrix and plain accesses to shared memory.
// The input holds each lane's byte offset, then the data.
#pragma once

#include <lanewise/microbench/stopwatch.cuh>
#include <lanewise/ptx_atoms/matrix_moves.cuh>

namespace lw::microbench {

/// Plain accesses, with the interface of ldmatrix's and stmatrix's wrappers.
template <int Bytes>
struct PlainAccess {
  struct D {
    static constexpr int size = Bytes / sizeof(Word);
    Word reg[size];
  };

  static LW_DEVICE void run(D& d, SharedAddress at) {
    if constexpr (Bytes == 4) {
      asm volatile("ld.volatile.shared.b32 %0, [%1];" : "=r"(d.reg[0]) : "r"(at.value) : "memory");
    } else if constexpr (Bytes == 8) {
      asm volatile("ld.volatile.shared.v2.b32 {%0, %1}, [%2];"
                   : "=r"(d.reg[0]), "=r"(d.reg[1])
                   : "r"(at.value)
                   : "memory");
    } else {
      asm volatile("ld.volatile.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(d.reg[0]), "=r"(d.reg[1]), "=r"(d.reg[2]), "=r"(d.reg[3])
                   : "r"(at.value)
                   : "memory");
    }
  }

  static LW_DEVICE void run(SharedAddress at, const D& d) {
    if constexpr (Bytes == 4) {
      asm volatile("st.volatile.shared.b32 [%0], %1;" ::"r"(at.value), "r"(d.reg[0]) : "memory");
    } else if constexpr (Bytes == 8) {
      asm volatile("st.volatile.shared.v2.b32 [%0], {%1, %2};" ::"r"(at.value), "r"(d.reg[0]), "r"(d.reg[1])
                   : "memory");
    } else {
      asm volatile("st.volatile.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(at.value), "r"(d.reg[0]), "r"(d.reg[1]),
                   "r"(d.reg[2]), "r"(d.reg[3])
                   : "memory");
    }
  }
};

LW_DEVICE SharedAddress lane_address(const ProbeLaunch& launch) {
  return shared_address(validators::shared_image()) + static_cast<int>(launch.in[threadIdx.x % warp_lanes]);
}

LW_DEVICE void stage_regions(const ProbeLaunch& launch, int regions) {
  validators::copy_words(validators::shared_image(), launch.in + warp_lanes,
                         regions * access_region_bytes / static_cast<int>(sizeof(Word)));
}

/// Each address comes from the load before it, through one integer instruction. Writes what the last load gave.
template <class Op>
LW_DEVICE void time_load_latency(const ProbeLaunch& launch) {
  stage_regions(launch, 1);
  SharedAddress at = lane_address(launch);
  typename Op::D d{};
  Stopwatch watch;
#pragma unroll 1
  for (int left = launch.iterations; left > 0; --left) {
#pragma unroll
    for (int i = 0; i < chase_depth; ++i) {
      at.value ^= d.reg[0] & launch.zero;
      Op::run(d, at);
    }
  }
  watch.stop(launch);
  reinterpret_cast<typename Op::D*>(launch.out)[threadIdx.x] = d;
}

/// Writes the sum of every word that the thread loaded.
template <class Op>
LW_DEVICE void time_loads(const ProbeLaunch& launch) {
  stage_regions(launch, access_regions);
  SharedAddress at = lane_address(launch);
  Word sum = 0;
  Stopwatch watch;
#pragma unroll 1
  for (int left = launch.iterations; left > 0; --left) {
    typename Op::D d[access_regions];
#pragma unroll
    for (int i = 0; i < access_regions; ++i) Op::run(d[i], at + i * access_region_bytes);
#pragma unroll
    for (int i = 0; i < access_regions * Op::D::size; ++i) sum += d[i / Op::D::size].reg[i % Op::D::size];
    at.value += launch.zero;
  }
  watch.stop(launch);
  launch.out[threadIdx.x] = sum;
}

/// Every warp stores the same values in the same places. Writes all of shared memory.
template <class Op>
LW_DEVICE void time_stores(const ProbeLaunch& launch) {
  constexpr int words = access_shared_bytes / sizeof(Word);
  validators::poison_words(validators::shared_image(), words);
  SharedAddress at = lane_address(launch);
  const auto d = reinterpret_cast<const typename Op::D*>(launch.in + warp_lanes)[threadIdx.x % warp_lanes];
  Stopwatch watch;
#pragma unroll 1
  for (int left = launch.iterations; left > 0; --left) {
#pragma unroll
    for (int i = 0; i < access_regions; ++i) Op::run(at + i * access_region_bytes, d);
    at.value += launch.zero;
  }
  __syncthreads();
  watch.stop(launch);
  validators::copy_words(launch.out, validators::shared_image(), words);
}

template <class Op, int Chains, int Depth>
LW_DEVICE void time_transposes(const ProbeLaunch& launch) {
  typename Op::D d[Chains];
#pragma unroll
  for (int chain = 0; chain < Chains; ++chain)
    d[chain].reg[0] = launch.in[chain * launch.zero + threadIdx.x % warp_lanes];
  Stopwatch watch;
#pragma unroll 1
  for (int left = launch.iterations; left > 0; --left) {
#pragma unroll
    for (int i = 0; i < Depth * Chains; ++i) Op::run(d[i % Chains], {{d[i % Chains].reg[0]}});
  }
  watch.stop(launch);
#pragma unroll
  for (int chain = 0; chain < Chains; ++chain) write_part(launch, chain, d[chain]);
}

}  // namespace lw::microbench
