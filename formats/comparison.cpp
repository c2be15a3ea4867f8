#include <lanewise/formats/comparison.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include <lanewise/formats/units.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats {
namespace {

std::optional<Change> moved(const Measurement& before, const Measurement& after, Tolerances tolerances) {
  const double least = before.unit == unit::cycles ? tolerances.cycles : tolerances.rates;
  const double noise = std::max(least, (before.spread + after.spread) / 2);
  if (std::abs(after.value - before.value) <= noise * std::abs(before.value)) return std::nullopt;
  Change change{.before = fmt::format("{:.5g} {}", before.value, before.unit),
                .after = fmt::format("{:.5g} {}", after.value, after.unit)};
  if (before.value != 0) change.relative = after.value / before.value - 1;
  if (before.higher_is_better) {
    change.verdict = (after.value > before.value) == *before.higher_is_better ? Verdict::better : Verdict::worse;
  }
  return change;
}

void compare_subject(const Subject& before, const Subject& after, Tolerances tolerances, Changes& comparison) {
  ++comparison.subjects;
  Verdict verdict = after.standing < before.standing ? Verdict::worse : Verdict::different;
  if (after.standing > before.standing && after.standing == Standing::good) verdict = Verdict::better;
  for (const auto& [what, was] : before.facts) {
    const auto now = after.facts.find(what);
    if (now != after.facts.end() && now->second != was) {
      comparison.list.push_back({before.id, what, was, now->second, std::nullopt, verdict});
    }
  }
  for (const auto& [what, was] : before.measurements) {
    const auto now = after.measurements.find(what);
    if (now == after.measurements.end()) continue;
    ++comparison.measurements;
    if (auto change = moved(was, now->second, tolerances)) {
      change->id = before.id;
      change->what = what;
      comparison.list.push_back(*change);
    }
  }
}

}  // namespace

const char* name(Verdict verdict) {
  constexpr std::array names{"worse", "better", "different", "only before", "only after"};
  return names.at(static_cast<std::size_t>(verdict));
}

int Changes::count(Verdict verdict) const {
  return static_cast<int>(std::ranges::count(list, verdict, &Change::verdict));
}

Changes compare(const std::vector<Subject>& before, const std::vector<Subject>& after, Tolerances tolerances) {
  std::map<std::string_view, const Subject*> unmatched;
  for (const Subject& subject : after) unmatched[subject.id] = &subject;
  Changes comparison;
  for (const Subject& subject : before) {
    if (const auto match = unmatched.extract(subject.id)) {
      compare_subject(subject, *match.mapped(), tolerances, comparison);
    } else {
      comparison.list.push_back({.id = subject.id, .verdict = Verdict::only_before});
    }
  }
  for (const auto& [id, subject] : unmatched)
    comparison.list.push_back({.id = subject->id, .verdict = Verdict::only_after});
  std::ranges::stable_sort(comparison.list, {}, &Change::verdict);
  return comparison;
}

Changes compare_results(const Json& before, std::string_view before_name, const Json& after,
                        std::string_view after_name, Tolerances tolerances) {
  const std::vector<Subject> earlier = subjects_of(before, before_name);
  Changes comparison = compare(earlier, subjects_of(after, after_name), tolerances);
  if (comparison.subjects != 0) return comparison;
  throw BadInput(
      fmt::format("{} and {} have nothing in common; compare two runs of one command.", before_name, after_name));
}

Json to_result(const Changes& comparison, const Json& before, const Json& after) {
  Json result = make_result("compare", Source::recording);
  for (const auto& [side, run] : {std::pair{"before", &before}, {"after", &after}}) {
    result[side] = {{"source", run->value("source", Json())}, {"machine", run->value("machine", Json::object())}};
  }
  result["subjects"] = comparison.subjects;
  result["measurements"] = comparison.measurements;
  result["regressions"] = comparison.count(Verdict::worse);
  result["changes"] = Json::array();
  for (const Change& change : comparison.list) {
    result["changes"].push_back({{"id", change.id},
                                 {"what", change.what},
                                 {"before", change.before},
                                 {"after", change.after},
                                 {"relative", change.relative ? Json(*change.relative) : Json()},
                                 {"verdict", name(change.verdict)}});
  }
  return result;
}

}  // namespace lw::formats
