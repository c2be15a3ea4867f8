#include <lanewise/microbench/gemm/tune_result.hpp>

#include <fmt/core.h>
#include <cmath>
#include <nlohmann/json.hpp>

#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/microbench/gemm/timing.hpp>
#include <lanewise/microbench/gemm/tune.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/support/json_cells.hpp>

namespace lw::microbench {
namespace {

using support::Json;

Json entry(const gemm::Problem& problem, const SweptKernel& kernel) {
  const auto& [one, trial, untuned] = kernel;
  const bool timed = trial.seconds > 0;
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

}  // namespace

Json tune_result(const output::Machine& machine, std::span<const SweptProblem> sweeps) {
  Json tunings = Json::array();
  int failed = 0;
  for (const SweptProblem& sweep : sweeps) {
    Json trials = Json::array();
    for (const SweptKernel& kernel : sweep.kernels) {
      trials.push_back(entry(sweep.problem, kernel));
      if (kernel.trial.seconds <= 0) ++failed;
    }
    tunings.push_back({{"problem", gemm::describe(sweep.problem)},
                       {"winner", sweep.winner.empty() ? Json() : Json(sweep.winner)},
                       {"file", sweep.file ? Json(*sweep.file) : Json()},
                       {"resumed", sweep.resumed},
                       {"trials", trials}});
  }
  Json json = output::make_result("tune", output::Source::gpu, machine);
  json.update({{"failed", failed}, {"tunings", tunings}});
  return json;
}

int failed_trials(const Json& result) { return result.at("failed"); }

namespace {

using support::detail::cell;

std::string bar(double share) {
  constexpr int width = 20;
  std::string text;
  for (long i = 0; i < std::lround(share * width); ++i) text += "█";
  return text;
}

std::string ranking(const Json& tuning, bool colour) {
  output::Table table({{"#", output::Align::right},
                       {"kernel"},
                       {"splits", output::Align::right},
                       {"µs", output::Align::right},
                       {output::unit::tflops, output::Align::right},
                       {""}});
  std::string failures;
  int place = 0;
  for (const Json& trial : tuning.at("trials")) {
    if (!trial.at("failure").is_null()) {
      failures += output::paint(fmt::format("{}: {}", cell(trial.at("kernel")), cell(trial.at("failure"))),
                                output::Tone::bad, colour) +
                  "\n";
      continue;
    }
    const double tflops = trial.at("tflops");
    table.add({std::to_string(++place), cell(trial.at("kernel")) + (trial.at("untuned") == true ? " *" : ""),
               trial.at("splits").is_null() ? "" : cell(trial.at("splits")),
               fmt::format("{:.1f}", trial.at("seconds").get<double>() * 1e6), fmt::format("{:.1f}", tflops),
               bar(tflops / tuning.at("trials").front().at("tflops").get<double>())});
  }
  return table.text() + failures;
}

}  // namespace

std::string tune_text(const Json& result, bool colour) {
  std::string text =
      fmt::format("Tuned on the GPU: {}. A * marks the untuned choice.\n", cell(result.at("machine").at("gpu")));
  for (const Json& tuning : result.at("tunings")) {
    text += fmt::format("\n{}\n{}", output::paint(cell(tuning.at("problem")), output::Tone::strong, colour),
                        ranking(tuning, colour));
    if (tuning.at("resumed") != 0)
      text += fmt::format("{} of these come from an earlier run.\n", cell(tuning.at("resumed")));
    if (tuning.at("winner").is_null()) continue;
    text +=
        fmt::format("The winner, after the leaders were timed again side by side:\n  {}\n", cell(tuning.at("winner")));
    text += tuning.at("file").is_null() ? "It was not stored, because the cache is off.\n"
                                        : fmt::format("Dispatch will use it from {}\n", cell(tuning.at("file")));
  }
  return text;
}

}  // namespace lw::microbench
