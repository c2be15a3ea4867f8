// The host's time in one Plan::run, for plans that launch one kernel or several.
#include <benchmark/benchmark.h>

#include <lanewise/gemm/plan.hpp>
#include <lanewise/runtime/buffer.hpp>

namespace {

using namespace lw;

void run(benchmark::State& state, const gemm::Problem& problem, const gemm::Choice& choice) {
  if (runtime::device_count() == 0) return state.SkipWithError("this machine has no NVIDIA GPU");
  const gemm::Plan plan(runtime::open_device(), problem, choice);
  const auto room = [&](Operand operand) {
    return runtime::Buffer<>(gemm::bytes_of(gemm::matrix_of(problem, operand)));
  };
  const auto a = room(Operand::a);
  const auto b = room(Operand::b);
  const auto d = room(Operand::d);
  const runtime::Buffer<> workspace(plan.workspace_bytes());
  const runtime::Stream stream;
  int queued = 0;
  while (state.KeepRunning()) {
    plan.run({a.data(), b.data(), d.data(), workspace.data()}, stream);
    if (++queued % 64 != 0) continue;
    state.PauseTiming();  // A full queue would make the host wait for the GPU.
    stream.wait();
    state.ResumeTiming();
  }
  stream.wait();
  state.SetLabel(plan.name());
}

void add(const char* name, const gemm::Problem& problem, const gemm::Choice& choice) {
  benchmark::RegisterBenchmark(name, run, problem, choice)->Unit(benchmark::kMicrosecond)->Iterations(6400);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const gemm::Choice whole{.partition = gemm::PartitionKind::persistent};
  add("one_kernel", {256, 256, 256}, whole);
  add("split_k", {256, 256, 256}, {.splits = 2});
  add("both_operands_repacked", {255, 255, 255}, whole);
  add("repacked_and_split", {255, 255, 255}, {.splits = 2});
  benchmark::RunSpecifiedBenchmarks();
}
