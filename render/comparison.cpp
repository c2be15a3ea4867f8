#include <lanewise/render/comparison.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace lw::render {

using formats::Verdict;

std::string origin_text(const formats::Json& result) {
  const auto machine = result.value("machine", formats::Json::object()).get<formats::Machine>();
  const std::string gpu =
      fmt::format("{} ({}, driver {}, {})", machine.gpu, machine.arch, machine.driver, machine.compiler);
  if (result.value("source", formats::Json()) == name(formats::Source::gpu)) return "a run on " + gpu;
  if (result.value("source", formats::Json()) == name(formats::Source::recording)) return "a recording of " + gpu;
  return "the host model";
}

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

Table measurement_table(const std::vector<formats::Subject>& subjects) {
  Table table({{"subject"}, {"measurement"}, {"value", Align::right}, {"unit"}, {"spread", Align::right}, {"sass"}});
  for (const formats::Subject& subject : subjects) {
    const auto sass = subject.facts.find("sass");
    for (const auto& [what, measurement] : subject.measurements) {
      table.add({subject.id, what, fmt::format("{:.6g}", measurement.value), measurement.unit,
                 fmt::format("{:.3g}", measurement.spread), sass == subject.facts.end() ? "" : sass->second});
    }
  }
  return table;
}

}  // namespace lw::render
