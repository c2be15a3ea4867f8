#include <lanewise/microbench/gemm/tune_result.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/microbench/gemm/timing.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/output/table.hpp>

namespace lw::microbench {
namespace {

using support::Json;

Json entry(const gemm::Problem& problem, const SweptKernel& kernel) {
  const auto& [one, trial, untuned] = kernel;
  const bool timed = kernel.timed();
  return {{"kernel", gemm::kernel_name(one.config, problem.fusion)},
          {"pipeline", name(one.config.pipeline)},
          {"flags", trial.flags},
          {"splits", one.splits ? Json(*one.splits) : Json()},
          {"untuned", untuned},
          {"model_cycles", one.cycles},
          {"seconds", timed ? Json(trial.seconds) : Json()},
          {"tflops", timed ? Json(tflops(problem, trial.seconds)) : Json()},
          {"failure", timed ? Json() : Json(trial.failure)}};
}

std::string bar(double share) {
  constexpr int width = 20;
  std::string text;
  for (long i = 0; i < std::lround(share * width); ++i) text += "█";
  return text;
}

std::string ranking(const SweptProblem& sweep, bool colour) {
  output::Table table({{"#", output::Align::right},
                       {"kernel"},
                       {"splits", output::Align::right},
                       {"µs", output::Align::right},
                       {output::unit::tflops, output::Align::right},
                       {""}});
  std::string failures;
  int place = 0;
  for (const SweptKernel& kernel : sweep.kernels) {
    const auto& [one, trial, untuned] = kernel;
    const std::string name = gemm::kernel_name(one.config, sweep.problem.fusion);
    if (!kernel.timed()) {
      failures += output::paint(fmt::format("{}: {}", name, trial.failure), output::Tone::bad, colour) + "\n";
      continue;
    }
    const double rate = tflops(sweep.problem, trial.seconds);
    table.add({std::to_string(++place), name + (untuned ? " *" : ""), one.splits ? std::to_string(*one.splits) : "",
               fmt::format("{:.1f}", trial.seconds * 1e6), fmt::format("{:.1f}", rate),
               bar(rate / tflops(sweep.problem, sweep.kernels.front().trial.seconds))});
  }
  return table.text() + failures;
}

}  // namespace

int TuneResult::failed() const {
  int count = 0;
  for (const SweptProblem& sweep : sweeps)
    count += static_cast<int>(std::ranges::count(sweep.kernels, false, &SweptKernel::timed));
  return count;
}

Json to_result(const TuneResult& result) {
  Json tunings = Json::array();
  for (const SweptProblem& sweep : result.sweeps) {
    Json trials = Json::array();
    for (const SweptKernel& kernel : sweep.kernels) trials.push_back(entry(sweep.problem, kernel));
    tunings.push_back({{"problem", gemm::describe(sweep.problem)},
                       {"winner", sweep.winner.empty() ? Json() : Json(sweep.winner)},
                       {"file", sweep.file ? Json(*sweep.file) : Json()},
                       {"resumed", sweep.resumed},
                       {"trials", trials}});
  }
  Json json = output::make_result("tune", output::Source::gpu, result.machine);
  json.update({{"failed", result.failed()}, {"tunings", tunings}});
  return json;
}

std::string tune_text(const TuneResult& result, bool colour) {
  std::string text = fmt::format("Tuned on the GPU: {}. A * marks the untuned choice.\n", result.machine.gpu);
  for (const SweptProblem& sweep : result.sweeps) {
    text += fmt::format("\n{}\n{}", output::paint(gemm::describe(sweep.problem), output::Tone::strong, colour),
                        ranking(sweep, colour));
    if (sweep.resumed != 0) text += fmt::format("{} of these come from an earlier run.\n", sweep.resumed);
    if (sweep.winner.empty()) continue;
    text += fmt::format("The winner, after the leaders were timed again side by side:\n  {}\n", sweep.winner);
    text += sweep.file ? fmt::format("Dispatch will use it from {}\n", *sweep.file)
                       : "It was not stored, because the cache is off.\n";
  }
  return text;
}

}  // namespace lw::microbench
