#include <lanewise/microbench/gemm_tune_result.hpp>

#include <nlohmann/json.hpp>

#include <lanewise/gemm/instance.hpp>
#include <lanewise/microbench/gemm_timing.hpp>
#include <lanewise/microbench/gemm_tune.hpp>

namespace lw::microbench {
namespace {

using formats::Json;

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

Json tune_result(const formats::Machine& machine, std::span<const SweptProblem> sweeps) {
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
  Json json = formats::make_result("tune", formats::Source::gpu, machine);
  json.update({{"failed", failed}, {"tunings", tunings}});
  return json;
}

int failed_trials(const Json& result) { return result.at("failed"); }

}  // namespace lw::microbench
