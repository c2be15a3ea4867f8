// A GPU's clock, power and temperature during a soak. A reading that the machine withholds is absent.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <lanewise/formats/results.hpp>

namespace lw::formats {

struct Conditions {
  double seconds = 0;  ///< Since the start.
  std::optional<double> sm_clock_mhz;
  std::optional<double> watts;
  std::optional<double> celsius;
  std::vector<std::string> throttle_reasons;
};

struct ConditionsRange {
  struct Range {
    double least;
    double most;
  };
  double seconds = 0;
  std::optional<Range> sm_clock_mhz;
  std::optional<Range> watts;
  std::optional<Range> celsius;
  std::set<std::string> throttle_reasons;

  void add(const Conditions& conditions);
};

void to_json(Json& json, const Conditions& conditions);
void from_json(const Json& json, Conditions& conditions);
void to_json(Json& json, const ConditionsRange& range);

/// Such as "after 3 s, at 1980 MHz, 640 W, 61 °C".
std::string conditions_text(const ConditionsRange& range);
std::string conditions_text(const Conditions& conditions);

}  // namespace lw::formats
