#include <lanewise/microbench/gemm.hpp>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <lanewise/formats/saved_gemms.hpp>
#include <lanewise/gemm/atoms.hpp>

namespace lw::microbench {
namespace {

using formats::Json;
using Time = std::optional<GemmTime>;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json rate(const gemm::Problem& problem, const Time& time) {
  return time ? Json(tflops(problem, time->seconds)) : Json();
}

Json comparison(const gemm::Problem& problem, const Time& ours, const Time& rival) {
  return {{"tflops", rate(problem, ours)},
          {"cublas_tflops", rate(problem, rival)},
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
               {"overlapped_tflops", rate(result.problem, result.overlapped)},
               {"cold_l2", ours ? Json(result.cold) : Json()},
               {"cublas_first_tflops", rate(result.problem, result.rival.first)},
               {"cublas_padded_tflops", rate(result.problem, result.rival.padded)},
               {"cublas_heuristics", result.rival.heuristics},
               {"cublas_rejected", result.rival.rejected},
               {"sustained", sustained_fields(result)}});
  return json;
}

Json kernel_fields(const GemmResult& result) {
  const gemm::Plan& plan = result.plan;
  const runtime::KernelResources* resources = plan.binary().resources(plan.name());
  return {{"sass", or_null(result.tensor_instruction)},
          {"registers", resources != nullptr ? Json(resources->registers) : Json()},
          {"spill_bytes", resources != nullptr ? Json(resources->spill_bytes()) : Json()},
          {"blocks", plan.launch().grid.count()},
          {"threads", plan.launch().block.count()},
          {"shared_bytes", plan.launch().shared_bytes},
          {"workspace_bytes", plan.workspace_bytes()},
          {"atoms", gemm::atom_spellings(plan.config())}};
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

struct SuiteStanding {
  std::optional<double> mean;
  std::optional<double> least;
  std::optional<bool> met;  ///< Empty where there is no target.
};

SuiteStanding standing_of(std::span<const double> ratios, const SuiteTarget& target) {
  const double mean = formats::geometric_mean(ratios);
  const double least = std::ranges::min(ratios);
  const bool met = mean >= target.mean.value_or(0) && least >= target.least.value_or(0);
  return {mean, least, target.mean || target.least ? std::optional(met) : std::nullopt};
}

Json suite_summary(const SuiteCase& origin, const Json& entries) {
  int count = 0;
  std::vector<double> ratios;
  for (const Json& one : entries) {
    if (one.at("suite") != origin.suite) continue;
    ++count;
    if (one.at("ratio").is_number()) ratios.push_back(one.at("ratio"));
  }
  // A suite stands anywhere only if every one of its results has a ratio.
  const SuiteStanding standing = std::ssize(ratios) == count ? standing_of(ratios, origin.target) : SuiteStanding{};
  return {{"suite", origin.suite},
          {"results", count},
          {"mean_ratio", or_null(standing.mean)},
          {"least_ratio", or_null(standing.least)},
          {"target_mean", or_null(origin.target.mean)},
          {"target_least", or_null(origin.target.least)},
          {"met", or_null(standing.met)}};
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
