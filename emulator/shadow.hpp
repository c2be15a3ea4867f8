// What a floating-point value would be if nothing had been rounded on its way.
#pragma once

#include <array>
#include <cmath>
#include <span>

#include <lanewise/reference/numbers.hpp>

namespace lw::emulator {

/// The slack that one operation adds, as a share of its result: 32 roundings, which covers a few approximate
/// instructions, a constant that was itself rounded, and the tail of the errors of a long sum.
constexpr double slack_share(Type type) { return type == Type::f64 ? 0x1p-48 : 0x1p-19; }

/// A shadow against the expected value shows bugs, and a value against its shadow shows rounding. The two slacks say
/// how far another right program may be from the shadow, since that is where expected values come from.
struct Shadow {
  double exact = 0;
  /// For a program that computes in f32 (or f64, where the kernel does) in another order. Of two operands only the
  /// greater slack counts, since a sum of both would grow without end where errors cancel, as in Kahan's summation.
  double slack = 0;
  /// For a program that also rounds to the narrow types that this value went through, but not to the same bits.
  double narrow_slack = 0;
  Type coarsest = Type::none;  ///< Of the types that it was rounded to.
  bool lost = false;           ///< There was no room to follow it.

  /// Takes in an operand, which moves the result by `by` within its slack, and by `narrow_by` within its narrow slack.
  void inherit(const Shadow& operand, double by, double narrow_by) {
    if (by > slack) slack = by;
    if (narrow_by > 0) narrow_slack = std::sqrt(narrow_slack * narrow_slack + narrow_by * narrow_by);
    lost = lost || operand.lost;
    note_type(operand.coarsest);
  }
  void inherit(const Shadow& operand, double factor = 1) {
    inherit(operand, operand.slack * std::abs(factor), operand.narrow_slack * std::abs(factor));
  }
  void note_type(Type type) {
    if (type == coarsest || type == Type::none) return;
    if (coarsest == Type::none || info(type).fraction_bits < info(coarsest).fraction_bits) coarsest = type;
  }
  /// Notes that something as large as `size` was rounded to `type`.
  void note_rounding(Type type, double size);
  /// The same, given the square of that size.
  void note_sum(Type type, double square) {
    if (type == Type::f64 || !std::isfinite(square)) return note_rounding(type, std::sqrt(square));
    note_type(type);
    slack = std::sqrt(slack * slack + slack_share(type) * slack_share(type) * square);
  }
  /// Notes that the kernel goes on with `value`, a `type`, in place of the exact one.
  void note_use(Type type, double value);
  /// Whether it says no more than `value` itself does.
  [[nodiscard]] bool is_just(double value) const {
    return !lost && slack == 0 && narrow_slack == 0 && (exact == value || (std::isnan(exact) && std::isnan(value)));
  }
};

/// The distance between neighbouring values of `type`, at `value`.
double unit_in_last_place(Type type, double value);

/// a x b + c, before it is rounded.
Shadow fused(const Shadow& a, const Shadow& b, const Shadow& c);

/// Any function of up to three operands, before it is rounded. The slacks come from trying each operand at both ends
/// of its own.
template <class Function>
Shadow applied(Function function, std::span<const Shadow> operands) {
  std::array<double, 3> x{};
  for (std::size_t i = 0; i < operands.size(); ++i) x[i] = operands[i].exact;
  Shadow result{function(x)};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto moved_by = [&](double step) {
      if (step == 0) return 0.0;
      std::array<double, 3> low = x;
      std::array<double, 3> high = x;
      low[i] -= step;
      high[i] += step;
      const double change = std::fmax(std::abs(function(low) - result.exact), std::abs(function(high) - result.exact));
      return std::isfinite(change) ? change : 0;
    };
    result.inherit(operands[i], moved_by(operands[i].slack), moved_by(operands[i].narrow_slack));
  }
  return result;
}

}  // namespace lw::emulator
