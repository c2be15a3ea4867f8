#include <lanewise/render/comparison.hpp>

#include <fmt/core.h>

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
  if (shared.list.size() == comparison.list.size()) return text;
  return text +
         fmt::format("{} subjects are only in the first and {} only in the second; --json and --csv list them.\n",
                     comparison.count(Verdict::only_before), comparison.count(Verdict::only_after));
}

}  // namespace lw::render
