#include <lanewise/microbench/gemm.hpp>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/catalogue.hpp>

namespace lw::microbench {
namespace {

using formats::Json;
using Time = std::optional<GemmTime>;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json tflops(const gemm::Problem& problem, const Time& time) {
  return time ? Json(problem.flops() / time->seconds * 1e-12) : Json();
}

Json comparison(const gemm::Problem& problem, const Time& ours, const Time& rival) {
  return {{"tflops", tflops(problem, ours)},
          {"cublas_tflops", tflops(problem, rival)},
          {"ratio", ours && rival ? Json(rival->seconds / ours->seconds) : Json()},
          {"seconds", ours ? Json(ours->seconds) : Json()},
          {"clock_mhz", ours ? or_null(ours->clock_mhz) : Json()},
          {"cublas_clock_mhz", rival ? or_null(rival->clock_mhz) : Json()}};
}

Json sustained_fields(const GemmResult& result) {
  const Time& rival = result.rival.best.sustained;
  if (!result.ours.sustained) return {};
  Json json = comparison(result.problem, result.ours.sustained, rival);
  json["watts"] = or_null(result.ours.sustained->watts);
  json["cublas_watts"] = rival ? or_null(rival->watts) : Json();
  return json;
}

Json timing_fields(const GemmResult& result) {
  const Time& ours = result.ours.burst;
  Json json = comparison(result.problem, ours, result.rival.best.burst);
  json.update({{"spread", ours ? Json(ours->spread) : Json()},
               {"overlapped_tflops", tflops(result.problem, result.overlapped)},
               {"cold_l2", ours ? Json(result.cold) : Json()},
               {"cublas_first_tflops", tflops(result.problem, result.rival.first)},
               {"cublas_padded_tflops", tflops(result.problem, result.rival.padded)},
               {"cublas_heuristics", result.rival.heuristics},
               {"cublas_rejected", result.rival.rejected},
               {"sustained", sustained_fields(result)}});
  return json;
}

Json kernel_fields(const GemmResult& result) {
  const gemm::Plan& plan = result.plan;
  const runtime::KernelResources* resources = plan.binary().resources(plan.name());
  Json atoms = Json::array();
  for (const Form& form : plan.atoms()) atoms.push_back(spelling(form));
  return {{"sass", or_null(result.tensor_instruction)},
          {"registers", resources != nullptr ? Json(resources->registers) : Json()},
          {"spill_bytes", resources != nullptr ? Json(resources->spill_bytes()) : Json()},
          {"blocks", plan.launch().grid.count()},
          {"threads", plan.launch().block.count()},
          {"shared_bytes", plan.launch().shared_bytes},
          {"workspace_bytes", plan.workspace_bytes()},
          {"atoms", atoms}};
}

Json entry(const GemmResult& result) {
  const gemm::Problem& problem = result.problem;
  const validators::GemmVerdict& verdict = result.verdict;
  Json json{{"m", problem.m},
            {"n", problem.n},
            {"k", problem.k},
            {"dtype", name(problem.type)},
            {"layout", gemm::layout_name(problem.a_order, problem.b_order)},
            {"out_dtype", name(problem.output())},
            {"batches", problem.batches},
            {"problem", gemm::describe(problem)},
            {"suite", or_null(result.origin.suite)},
            {"step", or_null(result.origin.step)},
            {"partition", name(result.plan.config().partition)},
            {"parts", result.plan.schedule().parts},
            {"pipeline", name(result.plan.config().pipeline)},
            {"kernel", result.plan.name()},
            {"verified", verdict.passed()},
            {"failure", or_null(verdict.failure)},
            {"worst_error", verdict.passed() ? Json(verdict.worst_error) : Json()}};
  json.update(timing_fields(result));
  json.update(kernel_fields(result));
  return json;
}

/// A suite meets its target only if every one of its results has a ratio.
Json suite_summary(const SuiteCase& origin, const Json& entries) {
  int count = 0;
  bool complete = true;
  double logarithms = 0;
  double least = HUGE_VAL;
  for (const Json& one : entries) {
    if (one.at("suite") != origin.suite) continue;
    ++count;
    complete = complete && one.at("ratio").is_number();
    if (!complete) continue;
    logarithms += std::log(one.at("ratio").get<double>());
    least = std::min(least, one.at("ratio").get<double>());
  }
  const double mean = std::exp(logarithms / count);
  const SuiteTarget& target = origin.target;
  const bool met = mean >= target.mean.value_or(0) && least >= target.least.value_or(0);
  return {{"suite", origin.suite},
          {"results", count},
          {"mean_ratio", complete ? Json(mean) : Json()},
          {"least_ratio", complete ? Json(least) : Json()},
          {"target_mean", or_null(target.mean)},
          {"target_least", or_null(target.least)},
          {"met", complete && (target.mean || target.least) ? Json(met) : Json()}};
}

}  // namespace

Json to_result(const GemmReport& report) {
  Json json = formats::make_result("gemm", formats::Source::gpu, report.machine);
  json["cublas_version"] = or_null(report.cublas_version);
  json["notes"] = report.notes;
  json["results"] = Json::array();
  for (const GemmResult& result : report.results) json["results"].push_back(entry(result));
  json["suites"] = Json::array();
  for (const GemmResult& result : report.results) {
    const SuiteCase& origin = result.origin;
    const bool summed_up = !json["suites"].empty() && json["suites"].back().at("suite") == origin.suite;
    if (origin.suite.empty() || !origin.step.empty() || summed_up) continue;
    json["suites"].push_back(suite_summary(origin, json["results"]));
  }
  return json;
}

}  // namespace lw::microbench
