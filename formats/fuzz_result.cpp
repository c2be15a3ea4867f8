#include <lanewise/formats/fuzz_result.hpp>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

namespace lw::formats {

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

void to_json(Json& json, const FuzzCase& one) {
  json = {{"index", one.index}, {"problem", one.problem}, {"kernel", one.kernel}};
  if (one.outcome) {
    json.update({{"status", name(one.outcome->status)}, {"reason", one.outcome->reason}});
    if (one.outcome->worst_error) json["worst_error"] = *one.outcome->worst_error;
  }
  json["command"] = one.command;
}

void from_json(const Json& json, FuzzCase& one) {
  one = {.index = json.at("index"),
         .problem = json.at("problem"),
         .kernel = json.at("kernel"),
         .command = json.at("command")};
  for (const Status status : statuses) {
    if (json.value("status", "") == name(status)) one.outcome = FuzzOutcome{status, json.at("reason")};
  }
  if (!one.outcome || !json.contains("worst_error")) return;
  // JSON writes an infinite error as null.
  one.outcome->worst_error = json.at("worst_error").is_null() ? HUGE_VAL : json.at("worst_error").get<double>();
}

Json to_result(const FuzzResult& result) {
  Json json = make_result("gemm-fuzz", Source::gpu, result.machine);
  json.update({{"seed", result.seed},
               {"kernels", result.kernels()},
               {"interrupted", result.interrupted},
               {"worst_error", result.worst_error()}});
  for (const Status status : statuses) json[name(status)] = result.count(status);
  json["cases"] = result.cases;
  return json;
}

FuzzResult fuzz_result_of(const Json& result) {
  return {.machine = result.value("machine", Machine{}),
          .seed = result.at("seed"),
          .interrupted = result.at("interrupted"),
          .cases = result.at("cases").get<std::vector<FuzzCase>>()};
}

}  // namespace lw::formats
