#include <lanewise/debug/findings/accuracy.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace lw::debug {

std::string to_text(const WorstError& worst) {
  if (worst.error == 0) return "Every value is exact.";
  if (!std::isfinite(worst.error))
    return fmt::format("Worst error at {}, where an infinity or a NaN is not matched.", worst.element);
  // A share of next to nothing would say little.
  const bool as_share = worst.error < 10 * std::abs(worst.expected) && !worst.allowed_by.empty();
  const auto size = [&](double value, int digits) {
    const double percent = 100 * value / std::abs(worst.expected);
    if (!as_share) return fmt::format("{:.{}g}", value, digits + 1);
    return percent >= 10 ? fmt::format("{:.{}f}%", percent, digits - 2) : fmt::format("{:.{}g}%", percent, digits);
  };
  int digits = 2;
  while (digits < 5 && worst.error > worst.allowed && size(worst.error, digits) == size(worst.allowed, digits))
    ++digits;
  return fmt::format("Worst error {} at {}; {}.", size(worst.error, digits), worst.element,
                     worst.allowed_by.empty()
                         ? "it must be exact"
                         : fmt::format("{} allows {}", worst.allowed_by, size(worst.allowed, digits)));
}

support::Json to_json(const WorstError& worst) {
  support::Json json;
  json["element"] = worst.element;
  json["expected"] = worst.expected;
  json["error"] = worst.error;
  json["allowed"] = worst.allowed;
  json["allowed_by"] = worst.allowed_by.empty() ? support::Json() : support::Json(worst.allowed_by);
  return json;
}

}  // namespace lw::debug
