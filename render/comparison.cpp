#include <lanewise/render/comparison.hpp>

#include <fmt/core.h>
#include <algorithm>

namespace lw::render {

using formats::Verdict;

Table comparison_table(const formats::Changes& comparison) {
  Table table({{"verdict"},
               {"subject"},
               {"what"},
               {"before", Align::right},
               {"after", Align::right},
               {"change", Align::right}});
  for (const formats::Change& change : comparison.list) {
    table.add({name(change.verdict), change.id, change.what, change.before, change.after,
               change.relative ? fmt::format("{:+.1f}%", 100 * *change.relative) : ""});
  }
  return table;
}

std::string comparison_text(const formats::Changes& comparison, const formats::Json& before,
                            const formats::Json& after) {
  formats::Changes shared = comparison;
  std::erase_if(shared.list, [](const formats::Change& change) { return change.what.empty(); });
  std::string text = fmt::format("Before: {}\nAfter:  {}\n\n", origin_text(before), origin_text(after));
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
  const auto gone = std::ranges::find(comparison.list, Verdict::only_before, &formats::Change::verdict);
  if (gone != comparison.list.end())
    add(comparison.count(Verdict::only_before), "Gone from the second, such as " + gone->id);
  add(comparison.count(Verdict::only_after), "New in the second");
  add(comparison.count(Verdict::not_asked),
      "Rows of suites that the second, a run of single problems, did not ask for");
  return shared.list.size() == comparison.list.size() ? text : text + "--json and --csv list what only one run has.\n";
}

}  // namespace lw::render
