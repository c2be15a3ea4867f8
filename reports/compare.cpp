#include <lanewise/reports/compare.hpp>

#include <fmt/core.h>
#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/json.hpp>

namespace lw::reports {
namespace {

/// Noise up to this is ordinary, and a move within it is none. No healthy GPU's samples were seen to spread as far as
/// the second.
constexpr double widest_noise = 0.10;
constexpr double widest_spread = 0.25;

std::optional<Change> moved(const Measurement& before, const Measurement& after, Tolerances tolerances) {
  const double least = before.unit == output::unit::cycles ? tolerances.cycles : tolerances.rates;
  const double noise = std::max(least, (before.spread + after.spread) / 2);
  const auto exceeds = [&](double share) {
    return std::abs(after.value - before.value) > share * std::abs(before.value);
  };
  Change change{.before = fmt::format("{:.5g} {}", before.value, before.unit),
                .after = fmt::format("{:.5g} {}", after.value, after.unit)};
  if (before.value != 0) change.relative = after.value / before.value - 1;
  if (!before.higher_is_better) return exceeds(noise) ? std::optional(change) : std::nullopt;

  const bool improved = (after.value > before.value) == *before.higher_is_better;
  change.verdict = improved ? Verdict::better : Verdict::worse;
  if (exceeds(noise)) return change;
  const bool hides_loss = !improved && exceeds(least) && noise > widest_noise;
  if (!hides_loss && after.spread <= std::max(widest_spread, 2 * least)) return std::nullopt;
  change.verdict = Verdict::too_noisy;
  change.before += fmt::format(", spread {:.0f}%", 100 * before.spread);
  change.after += fmt::format(", spread {:.0f}%", 100 * after.spread);
  return change;
}

void compare_subject(const Subject& before, const Subject& after, Tolerances tolerances, Changes& comparison) {
  ++comparison.subjects;
  if (before.standing == Standing::bad && after.standing == Standing::bad) ++comparison.still_failing;
  Verdict verdict = after.standing < before.standing ? Verdict::worse : Verdict::different;
  if (after.standing > before.standing && after.standing == Standing::good) verdict = Verdict::better;
  for (const auto& [what, was] : before.facts) {
    const auto now = after.facts.find(what);
    if (now != after.facts.end() && now->second != was) {
      comparison.list.push_back({before.id, what, was, now->second, std::nullopt, verdict});
    }
  }
  if (verdict != Verdict::worse && !before.measurements.empty() && after.measurements.empty())
    comparison.list.push_back({before.id, "figures", "measured", "none", std::nullopt, Verdict::worse});
  for (const auto& [what, was] : before.measurements) {
    const auto now = after.measurements.find(what);
    // Sustained rates are timed only on request.
    const bool is_lost = was.higher_is_better && !what.starts_with("sustained") && !after.measurements.empty();
    if (now == after.measurements.end() && is_lost)
      comparison.list.push_back({before.id, what, "measured", "none", std::nullopt, Verdict::worse});
    if (now == after.measurements.end()) continue;
    ++comparison.measurements;
    if (auto change = moved(was, now->second, tolerances)) {
      change->id = before.id;
      change->what = what;
      comparison.list.push_back(*change);
    }
  }
}

/// For each of `before`, its partner in `after` or null. Ids pair first, and then each rank of aliases in turn.
std::vector<const Subject*> partners_of(const std::vector<Subject>& before, const std::vector<Subject>& after) {
  std::vector<const Subject*> partners(before.size());
  std::set<const Subject*> taken;
  for (std::size_t rank = 0;; ++rank) {
    const auto name_of = [&](const Subject& subject) -> const std::string* {
      if (rank == 0) return &subject.id;
      return rank <= subject.aliases.size() ? &subject.aliases[rank - 1] : nullptr;
    };
    std::map<std::string_view, const Subject*> offered;
    for (const Subject& subject : after) {
      const std::string* its_name = name_of(subject);
      if (its_name != nullptr && !taken.contains(&subject)) offered.emplace(*its_name, &subject);
    }
    if (offered.empty()) return partners;
    for (std::size_t i = 0; i < before.size(); ++i) {
      const std::string* its_name = name_of(before[i]);
      if (partners[i] != nullptr || its_name == nullptr) continue;
      if (const auto match = offered.extract(*its_name)) taken.insert(partners[i] = match.mapped());
    }
  }
}

/// What is worse about the second run as a whole.
std::vector<Change> run_changes(const support::Json& before, const support::Json& after) {
  std::vector<Change> changes;
  const auto worse = [&](const std::string& id, const char* what, const auto& was, const auto& now) {
    changes.push_back({id, what, fmt::to_string(was), fmt::to_string(now), std::nullopt, Verdict::worse});
  };
  const std::string run = "the run";
  if (after.value("interrupted", false)) worse(run, "interrupted", before.value("interrupted", false), true);
  const std::string source_before = before.value("source", "");
  const std::string source_after = after.value("source", "");
  if (source_before == name(output::Source::gpu) && source_after != source_before)
    worse(run, "source", source_before, source_after);
  const std::map<std::string, output::Machine> earlier = machines_of(before);
  const std::map<std::string, output::Machine> later = machines_of(after);
  if (later.size() < earlier.size()) worse(run, "GPUs", earlier.size(), later.size());
  for (const auto& [gpu, machine] : later) {
    const auto was = earlier.size() == 1 ? earlier.begin() : earlier.find(gpu);
    if (was != earlier.end() && machine.sms != 0 && machine.sms < was->second.sms)
      worse(later.size() == 1 ? "the GPU" : "GPU " + gpu, "SMs", was->second.sms, machine.sms);
  }
  return changes;
}

}  // namespace

const char* name(Verdict verdict) {
  constexpr std::array names{"worse", "too noisy", "better", "different", "only before", "only after", "not asked"};
  return names.at(static_cast<std::size_t>(verdict));
}

int Changes::count(Verdict verdict) const {
  return static_cast<int>(std::ranges::count(list, verdict, &Change::verdict));
}

int Changes::regressions() const {
  return count(Verdict::worse) + count(Verdict::too_noisy) + count(Verdict::only_before);
}

Changes compare(const std::vector<Subject>& before, const std::vector<Subject>& after, Tolerances tolerances) {
  const std::vector<const Subject*> partners = partners_of(before, after);
  const bool single_problems = std::ranges::none_of(after, &Subject::in_suite);
  Changes comparison;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const Subject& subject = before[i];
    if (partners[i] != nullptr) {
      compare_subject(subject, *partners[i], tolerances, comparison);
    } else {
      const bool not_asked = subject.in_suite && single_problems;
      comparison.list.push_back({.id = subject.id, .verdict = not_asked ? Verdict::not_asked : Verdict::only_before});
    }
  }
  const std::set<const Subject*> paired(partners.begin(), partners.end());
  for (const Subject& subject : after) {
    if (paired.contains(&subject)) continue;
    comparison.list.push_back(subject.standing == Standing::bad
                                  ? Change{subject.id, "status", "absent", "failed", std::nullopt, Verdict::worse}
                                  : Change{.id = subject.id, .verdict = Verdict::only_after});
  }
  std::ranges::stable_sort(comparison.list, {}, &Change::verdict);
  return comparison;
}

Changes compare_results(const support::Json& before, std::string_view before_name, const support::Json& after,
                        std::string_view after_name, Tolerances tolerances) {
  const std::vector<Subject> earlier = subjects_of(before, before_name);
  const std::vector<Subject> later = subjects_of(after, after_name);
  Changes comparison = compare(earlier, later, tolerances);
  // A run that ended before its first check, or lost its GPU, has nothing in common with a good one, and is worse.
  const bool broke = later.empty() || comparison.count(Verdict::worse) > 0;
  if (measuring_of(before) != measuring_of(after) || (comparison.subjects == 0 && (earlier.empty() || !broke))) {
    throw BadInput(
        fmt::format("{} and {} have nothing in common; compare two runs of one command.", before_name, after_name));
  }
  try {
    const std::vector<Change> of_run = run_changes(before, after);
    comparison.list.insert(comparison.list.begin(), of_run.begin(), of_run.end());
  } catch (const support::Json::exception& error) {
    support::detail::refuse_damaged(fmt::format("{} or {}", before_name, after_name), error);
  }
  return comparison;
}

support::Json to_result(const Changes& comparison, const support::Json& before, const support::Json& after) {
  support::Json result = output::make_result("compare", output::Source::recording);
  for (const auto& [side, run] : {std::pair{"before", &before}, {"after", &after}}) {
    result[side] = {{"source", run->value("source", support::Json())},
                    {"machine", run->value("machine", support::Json::object())}};
  }
  result["subjects"] = comparison.subjects;
  result["measurements"] = comparison.measurements;
  result["regressions"] = comparison.regressions();
  result["still_failing"] = comparison.still_failing;
  result["changes"] = support::Json::array();
  for (const Change& change : comparison.list) {
    result["changes"].push_back({{"id", change.id},
                                 {"what", change.what},
                                 {"before", change.before},
                                 {"after", change.after},
                                 {"relative", change.relative ? support::Json(*change.relative) : support::Json()},
                                 {"verdict", name(change.verdict)}});
  }
  return result;
}

output::Table comparison_table(const Changes& comparison) {
  output::Table table({{"verdict"},
                       {"subject"},
                       {"what"},
                       {"before", output::Align::right},
                       {"after", output::Align::right},
                       {"change", output::Align::right}});
  for (const Change& change : comparison.list) {
    table.add({name(change.verdict), change.id, change.what, change.before, change.after,
               change.relative ? fmt::format("{:+.1f}%", 100 * *change.relative) : ""});
  }
  return table;
}

std::string comparison_text(const Changes& comparison, const support::Json& before, const support::Json& after) {
  Changes shared = comparison;
  std::erase_if(shared.list, [](const Change& change) { return change.what.empty(); });
  std::string text = fmt::format("Before: {}\nAfter:  {}\n\n", output::origin_text(before), output::origin_text(after));
  if (!shared.list.empty()) text += comparison_table(shared).text() + "\n";
  text +=
      fmt::format("{} subjects and {} measurements in both. Beyond their noise: {} worse, {} better, {} different.\n",
                  comparison.subjects, comparison.measurements, comparison.count(Verdict::worse),
                  comparison.count(Verdict::better), comparison.count(Verdict::different));
  const auto add = [&](int count, const std::string& words) {
    if (count != 0) text += fmt::format("{}: {}.\n", words, count);
  };
  add(comparison.count(Verdict::too_noisy), "Too noisy to rule out a regression, so run them again");
  add(comparison.still_failing, "Failing in both");
  const auto gone = std::ranges::find(comparison.list, Verdict::only_before, &Change::verdict);
  if (gone != comparison.list.end())
    add(comparison.count(Verdict::only_before), "Gone from the second, such as " + gone->id);
  add(comparison.count(Verdict::only_after), "New in the second");
  add(comparison.count(Verdict::not_asked),
      "Rows of suites that the second, a run of single problems, did not ask for");
  return shared.list.size() == comparison.list.size() ? text : text + "--json and --csv list what only one run has.\n";
}

}  // namespace lw::reports
