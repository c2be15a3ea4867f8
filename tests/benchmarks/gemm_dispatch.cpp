// How long dispatch takes to choose a kernel for a token count that it has not seen. It needs no GPU.
#include <benchmark/benchmark.h>

#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/ptx_atoms/h100.cuh>

namespace {

void select_kernel(benchmark::State& state) {
  const lw::runtime::Device device = lw::gemm::imagined_device(lw::h100_arch, lw::h100_sms);
  const auto least = static_cast<int>(state.range(0));
  int turn = 0;
  for ([[maybe_unused]] const auto step : state) {
    benchmark::DoNotOptimize(lw::gemm::select(device, {least + turn++ % least, 4096, 4096}));
  }
}

BENCHMARK(select_kernel)->RangeMultiplier(4)->Range(1, 4096)->Unit(benchmark::kMicrosecond);

}  // namespace

BENCHMARK_MAIN();
