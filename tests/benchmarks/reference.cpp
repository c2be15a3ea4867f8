// How fast the host reference runs, from raw registers to raw registers.
#include <benchmark/benchmark.h>
#include <thread>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/evaluator.hpp>

#include "../reference/operands.hpp"

namespace {

using lw::testing::RandomOperands;

/// Cycles through every style of input, so that no class of values can hide a slow path.
void evaluate(benchmark::State& state, const char* text) {
  const lw::Form form = lw::parse_form(text);
  const lw::Arch arch = lw::supports({90}, form) ? lw::Arch{90} : lw::first_arch(form);
  const lw::reference::Evaluator evaluator(lw::reference::model_for(form, arch), lw::reference::plain_issue(form));
  RandomOperands random;
  std::vector<lw::reference::RawOperands> trials;
  for (const RandomOperands::Style style : RandomOperands::styles) {
    for (int i = 0; i < 8; ++i) trials.push_back(evaluator.pack(random.draw(form, style)));
  }
  std::size_t next = 0;
  while (state.KeepRunning()) benchmark::DoNotOptimize(evaluator.evaluate(trials[next++ % trials.size()]));
  const auto outputs = static_cast<double>(state.iterations() * evaluator.placement(lw::Operand::d).elements());
  state.counters["outputs"] = {outputs, benchmark::Counter::kIsRate};
  state.counters["multiply_adds"] = {outputs * lw::stored_k(form), benchmark::Counter::kIsRate};
}

}  // namespace

int main(int argc, char** argv) {
  const auto add = [](const char* text) { return benchmark::RegisterBenchmark(text, evaluate, text)->UseRealTime(); };
  add("m16n8k16.f16")->ThreadRange(1, static_cast<int>(std::max(1U, std::thread::hardware_concurrency())));
  for (const char* text : {"m16n8k16.bf16", "m16n8k8.tf32", "m16n8k32.e4m3", "mma.sp.m16n8k32.f16", "m8n8k4.f16",
                           "m16n8k16.f64", "m16n8k32.s8", "m16n8k256.b1.and.popc", "m64n128k16.bf16", "m64n128k32.e4m3",
                           "m16n8k32.kind::mxf8f6f4.block_scale.f32.e4m3.e4m3.f32.ue8m0"}) {
    add(text);
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
