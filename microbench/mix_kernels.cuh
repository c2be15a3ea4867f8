// The main loops of a GEMM, on one SM. Every iteration multiplies the same two tiles.
#pragma once

#include <lanewise/fragments/descriptor.cuh>
#include <lanewise/fragments/load_store.cuh>
#include <lanewise/microbench/probe_ring.cuh>
#include <lanewise/microbench/stopwatch.cuh>
#include <lanewise/ptx_atoms/mma.cuh>
#include <lanewise/ptx_atoms/wgmma.cuh>

namespace lw::microbench {

/// Every warp computes the M x N tile. The input is the image of shared memory: A, then B.
template <Form F, int M, int N>
LW_DEVICE void time_ldmatrix_mma(const ProbeLaunch& launch) {
  using Mma = Instruction<F>;
  constexpr int down = M / Mma::m;
  constexpr int across = N / Mma::n;
  constexpr SharedTile tile_a = mix_tile_a(M, F.a);
  validators::copy_words(validators::shared_image(), launch.in, launch.input_words);
  SharedAddress base = shared_address(validators::shared_image());
  typename Mma::D d[down * across] = {};
  Stopwatch watch;
#pragma unroll 1
  for (int left = launch.iterations; left > 0; --left) {
#pragma unroll
    for (int k = 0; k < mix_depth; k += Mma::k) {
      typename Mma::A a[down];
      typename Mma::B b[across];
      load<Coord{Mma::m, 0}>(a, SharedView<tile_a>{base}.at(0, k));
      load<Coord{0, Mma::n}>(b, SharedView<mix_tile_b(N, F.b)>{base + tile_a.bytes()}.at(k, 0));
#pragma unroll
      for (int i = 0; i < down * across; ++i) Mma::run(d[i], a[i / across], b[i % across]);
    }
    base.value += launch.zero;
  }
  watch.stop(launch);
#pragma unroll
  for (int i = 0; i < down * across; ++i) write_part(launch, i, d[i]);
}

/// Of the `mix_threads`, the last warp loads both tiles for every iteration.
template <Form F, Form Load, int M>
LW_DEVICE void time_tma_wgmma(const ProbeLaunch& launch) {
  using Mma = Instruction<F>;
  constexpr SharedTile tile_a = mix_tile_a(M, F.a);
  constexpr SharedTile tile_b = mix_tile_b(Mma::n, F.b);
  constexpr int groups = mix_warpgroups(M);
  ProbeRing ring(shared_address(validators::shared_image()), mix_stages, tile_a.bytes() + tile_b.bytes());
  ring.initialise(groups * warpgroup_warps);
  const int group = __shfl_sync(~0U, static_cast<int>(threadIdx.x) / warpgroup_lanes, 0);
  typename Mma::D d{};
  Stopwatch watch;
  if (group < groups) {
    int previous = -1;
    int left = launch.iterations;
    pin(d);
#pragma unroll 1
    do {
      ring.wait_until_full_or_give_up();
      wgmma_fence();
#pragma unroll
      for (int k = 0; k < mix_depth; k += Mma::k) {
        Mma::run(d, describe<Operand::a>(SharedView<tile_a>{ring.data() + group * Mma::m * tile_a.pitch}.at(0, k)),
                 describe<Operand::b>(SharedView<tile_b>{ring.data() + tile_a.bytes()}.at(k, 0)));
      }
      wgmma_commit();
      wgmma_wait<1>();
      if (previous >= 0 && threadIdx.x % warp_lanes == 0) ring.empty(previous).arrive();
      previous = ring.stage();
      ring.advance();
    } while (--left > 0);
    wgmma_wait();
    pin(d);
  } else if (threadIdx.x % warp_lanes == 0) {
#pragma unroll 1
    for (int left = launch.iterations; left > 0; --left, ring.advance()) {
      const Delivery delivery{ring.begin_fill()};
      Instruction<Load>::run(ring.data(), launch.maps[0], BoxOrigin{}, delivery);
      Instruction<Load>::run(ring.data() + tile_a.bytes(), launch.maps[1], BoxOrigin{}, delivery);
    }
  }
  __syncthreads();
  watch.stop(launch);
  write_part(launch, 0, d);
}

}  // namespace lw::microbench
