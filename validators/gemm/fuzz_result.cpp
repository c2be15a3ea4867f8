#include <lanewise/validators/gemm/fuzz_result.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/output/table.hpp>

namespace lw::validators {

int FuzzResult::count(Status status) const {
  return static_cast<int>(
      std::ranges::count_if(cases, [&](const FuzzCase& one) { return one.outcome && one.outcome->status == status; }));
}

std::size_t FuzzResult::kernels() const {
  std::set<std::string> names;
  for (const FuzzCase& one : cases) names.insert(one.kernel);
  return names.size();
}

double FuzzResult::worst_error() const {
  double worst = 0;
  for (const FuzzCase& one : cases) {
    if (one.outcome) worst = std::max(worst, one.outcome->worst_error.value_or(0));
  }
  return worst;
}

long long FuzzResult::predicted_outputs() const {
  long long count = 0;
  for (const FuzzCase& one : cases) count += one.outcome ? one.outcome->predicted_outputs : 0;
  return count;
}

void to_json(support::Json& json, const FuzzCase& one) {
  json = {{"index", one.index}, {"problem", one.problem}, {"kernel", one.kernel}};
  if (one.outcome) {
    json.update({{"status", name(one.outcome->status)},
                 {"reason", one.outcome->reason},
                 {"predicted_outputs", one.outcome->predicted_outputs}});
    if (one.outcome->worst_error) json["worst_error"] = *one.outcome->worst_error;
  }
  json["command"] = one.command;
}

void from_json(const support::Json& json, FuzzCase& one) {
  one = {.index = json.at("index"),
         .problem = json.at("problem"),
         .kernel = json.at("kernel"),
         .command = json.at("command")};
  for (const Status status : statuses) {
    if (json.value("status", "") == name(status))
      one.outcome = FuzzOutcome{status, json.at("reason"), {}, json.value("predicted_outputs", 0)};
  }
  if (!one.outcome || !json.contains("worst_error")) return;
  // JSON writes an infinite error as null.
  one.outcome->worst_error = json.at("worst_error").is_null() ? HUGE_VAL : json.at("worst_error").get<double>();
}

support::Json to_result(const FuzzResult& result) {
  support::Json json = output::make_result("gemm-fuzz", output::source_of(result.machine), result.machine);
  json.update({{"seed", result.seed},
               {"kernels", result.kernels()},
               {"interrupted", result.interrupted},
               {"worst_error", result.worst_error()},
               {"predicted_outputs", result.predicted_outputs()}});
  for (const Status status : statuses) json[name(status)] = result.count(status);
  json["cases"] = result.cases;
  return json;
}

std::string gemm_heading(const output::Machine& machine, const std::optional<std::string>& cublas_version) {
  if (output::source_of(machine) == output::Source::model)
    return fmt::format("GEMM in the emulator, as {}. No GPU was used, and nothing is timed.\n\n", machine.arch);
  return fmt::format("GEMM on the GPU: {} ({}){}\n\n", machine.gpu, machine.arch,
                     cublas_version ? ", beside cuBLASLt " + *cublas_version : "");
}

std::string gemm_fuzz_text(const FuzzResult& campaign, bool colour) {
  std::string text = gemm_heading(campaign.machine);
  std::set<std::string> reasons_to_skip;
  for (const FuzzCase& one : campaign.cases) {
    if (!one.outcome || one.outcome->status == Status::passed) continue;
    const bool failed = one.outcome->status == Status::failed;
    // Thousands may be skipped for one reason, so the first stands for them all.
    if (!failed && (campaign.interrupted || !reasons_to_skip.insert(one.outcome->reason).second)) continue;
    text += fmt::format(
        "{} {}\n  on {}\n  {}\n  {}\n\n",
        output::paint(failed ? "FAILED" : "skipped", failed ? output::Tone::bad : output::Tone::warning, colour),
        one.problem, one.kernel, one.outcome->reason, one.command);
  }
  return text + fmt::format(
                    "{} passed, {} failed and {} skipped, on {} kernels. The worst error was {:.2f} of its bound.\n"
                    "{} sampled outputs had the very bits that the host predicts.\n",
                    campaign.count(Status::passed), campaign.count(Status::failed), campaign.count(Status::skipped),
                    campaign.kernels(), campaign.worst_error(), campaign.predicted_outputs());
}

}  // namespace lw::validators
