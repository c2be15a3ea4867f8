#include <lanewise/formats/conditions.hpp>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace lw::formats {
namespace {

struct Quantity {
  const char* key;
  std::optional<double> Conditions::* value;
  std::optional<ConditionsRange::Range> ConditionsRange::* range;
};

constexpr std::array quantities{Quantity{"sm_clock_mhz", &Conditions::sm_clock_mhz, &ConditionsRange::sm_clock_mhz},
                                Quantity{"watts", &Conditions::watts, &ConditionsRange::watts},
                                Quantity{"celsius", &Conditions::celsius, &ConditionsRange::celsius}};

}  // namespace

void ConditionsRange::add(const Conditions& conditions) {
  seconds = conditions.seconds;
  throttle_reasons.insert(conditions.throttle_reasons.begin(), conditions.throttle_reasons.end());
  for (const Quantity& quantity : quantities) {
    const std::optional<double>& value = conditions.*quantity.value;
    if (!value) continue;
    const Range before = (this->*quantity.range).value_or(Range{*value, *value});
    this->*quantity.range = {std::min(before.least, *value), std::max(before.most, *value)};
  }
}

void to_json(Json& json, const Conditions& conditions) {
  json = {{"seconds", conditions.seconds}, {"throttle_reasons", conditions.throttle_reasons}};
  for (const Quantity& quantity : quantities) {
    if (const auto& value = conditions.*quantity.value) json[quantity.key] = *value;
  }
}

void from_json(const Json& json, Conditions& conditions) {
  json.at("seconds").get_to(conditions.seconds);
  json.at("throttle_reasons").get_to(conditions.throttle_reasons);
  for (const Quantity& quantity : quantities) {
    if (json.contains(quantity.key)) conditions.*quantity.value = json.at(quantity.key).get<double>();
  }
}

void to_json(Json& json, const ConditionsRange& range) {
  json = {{"seconds", range.seconds}, {"throttle_reasons", range.throttle_reasons}};
  for (const Quantity& quantity : quantities) {
    if (const auto& seen = range.*quantity.range) json[quantity.key] = {{"least", seen->least}, {"most", seen->most}};
  }
}

}  // namespace lw::formats
