// How long `check` takes once a kernel is compiled: parsing, running and judging.
#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <lanewise/debug/check/arguments.hpp>
#include <lanewise/debug/check/build.hpp>
#include <lanewise/debug/check/check.hpp>
#include <lanewise/debug/check/signature.hpp>
#include <lanewise/debug/program/program.hpp>

#include "helpers/paths.hpp"

namespace lw::debug {
namespace {

void check(benchmark::State& state, const char* file, const debug::KernelRequest& given) {
  debug::KernelRequest request = given;
  request.file = testing::source_path(file);
  request.debug_build = false;
  const debug::Build built = debug::build(request);
  for ([[maybe_unused]] auto iteration : state) {
    const emulator::Program program = debug::load_kernel(built, built.ptx, debug::choose_kernel(built.ptx, ""));
    debug::KernelSetup setup{{.grid = request.grid.value_or(emulator::Dim3{1, 1, 1}),
                              .block = request.block.value_or(emulator::Dim3{32, 1, 1})}};
    debug::bind_arguments(setup, program, debug::parameters_of(built, program), request.arguments);
    if (has_errors(judge_run(program, emulator::run(program, setup.launch), file).findings))
      state.SkipWithError("the kernel is wrong");
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  state.counters["peak_MiB"] = static_cast<double>(usage.ru_maxrss) / 1024;
}

/// The first run fills the cache of builds.
void program_4096(benchmark::State& state) {
  ProgramRequest request{.files = {testing::source_path("examples/debugging/tiled_gemm.cu")}};
  check_program(request);
  request.arguments = {"4096", "4096", "4096"};
  for ([[maybe_unused]] auto iteration : state) {
    const KernelReport report = check_program(request);
    if (has_errors(report.findings) || !report.judged) state.SkipWithError("the program is not judged right");
  }
}

BENCHMARK(program_4096)->Unit(benchmark::kSecond)->MeasureProcessCPUTime()->Iterations(1);
BENCHMARK_CAPTURE(check, one_warp, "examples/debugging/quad_pairs.cu",
                  {.arguments = {"A=f16:32x4", "B=f16:4x8:col", "D=f16:32x8"}, .defines = {"LDA=4"}})
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(check, tensor_cores_256, "examples/debugging/tiled_gemm.cu",
                  {.grid = {{4, 4, 1}},
                   .block = {{128, 1, 1}},
                   .arguments = {"A=f16:256x256", "B=f16:256x256", "D=f32:256x256", "s32:256", "s32:256"}})
    ->Unit(benchmark::kSecond)
    ->MeasureProcessCPUTime();
BENCHMARK_CAPTURE(check, tensor_cores_1024, "examples/debugging/tiled_gemm.cu",
                  {.grid = {{16, 16, 1}},
                   .block = {{128, 1, 1}},
                   .arguments = {"A=f16:1024x1024", "B=f16:1024x1024", "D=f32:1024x1024", "s32:1024", "s32:1024"}})
    ->Unit(benchmark::kSecond)
    ->MeasureProcessCPUTime();
BENCHMARK_CAPTURE(check, cuda_cores_256, "tests/kernels/gemm_scalar.cu",
                  {.grid = {{16, 16, 1}},
                   .block = {{16, 16, 1}},
                   .arguments = {"A=f32:256x256", "B=f32:256x256", "C=f32:256x256", "D=f32:256x256"},
                   .defines = {"TYPE=float", "SIZE_M=256", "SIZE_N=256", "SIZE_K=256"}})
    ->Unit(benchmark::kSecond)
    ->MeasureProcessCPUTime();

}  // namespace
}  // namespace lw::debug

BENCHMARK_MAIN();
