// A GPU's conditions in words, which a soak's saved failures quote.
#include <fmt/format.h>

#include <lanewise/formats/conditions.hpp>
#include <lanewise/formats/units.hpp>

namespace lw::formats {

std::string conditions_text(const ConditionsRange& range) {
  std::vector<std::string> parts;
  const auto add = [&](const std::optional<ConditionsRange::Range>& seen, const char* unit) {
    if (!seen) return;
    const std::string least = seen->least == seen->most ? "" : fmt::format("{:.0f} to ", seen->least);
    parts.push_back(fmt::format("{}{:.0f} {}", least, seen->most, unit));
  };
  add(range.sm_clock_mhz, unit::megahertz);
  add(range.watts, unit::watts);
  add(range.celsius, "°C");
  if (parts.empty()) return fmt::format("after {:.0f} s, with no sensors to read", range.seconds);
  if (!range.throttle_reasons.empty())
    parts.push_back(fmt::format("held back by {}", fmt::join(range.throttle_reasons, " and ")));
  return fmt::format("after {:.0f} s, at {}", range.seconds, fmt::join(parts, ", "));
}

std::string conditions_text(const Conditions& conditions) {
  ConditionsRange range;
  range.add(conditions);
  return conditions_text(range);
}

}  // namespace lw::formats
