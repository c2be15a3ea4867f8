#include <lanewise/render/measurements.hpp>

#include <fmt/core.h>

namespace lw::render {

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
