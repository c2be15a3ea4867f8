#include <lanewise/emulator/shadow.hpp>

#include <algorithm>

namespace lw::emulator {

void Shadow::note_rounding(Type type, double size) {
  note_type(type);
  if (!std::isfinite(size)) return;
  const double own = slack_share(type) * size;
  // Only the squares of f64 values can leave a double's range.
  slack = type == Type::f64 ? std::hypot(slack, own) : std::sqrt(slack * slack + own * own);
}

void Shadow::note_use(Type type, double value) {
  if (value == exact || type == Type::f32 || type == Type::f64 || !std::isfinite(exact)) return;
  note_type(type);
  // This is about six standard deviations of one rounding's error, so that it still holds for a sum of many.
  narrow_slack = std::max(narrow_slack, std::ldexp(1.25 * std::abs(exact), -info(type).fraction_bits));
}

double unit_in_last_place(Type type, double value) {
  const int least = reference::least_exponent(type);
  const int exponent = value == 0 || !std::isfinite(value) ? least : std::max(std::ilogb(value), least);
  return std::ldexp(1.0, exponent - info(type).fraction_bits);
}

Shadow fused(const Shadow& a, const Shadow& b, const Shadow& c) {
  Shadow result = c;
  result.exact = a.exact * b.exact + c.exact;
  result.inherit(a, b.exact);
  result.inherit(b, a.exact);
  if (!std::isfinite(result.exact)) result.slack = result.narrow_slack = 0;
  return result;
}

}  // namespace lw::emulator
