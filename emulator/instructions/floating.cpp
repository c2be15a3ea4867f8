// Floating-point arithmetic. Types narrower than f64 are computed in a double that is rounded to odd.
#include <algorithm>
#include <cmath>

#include <lanewise/emulator/instructions/each_lane.hpp>
#include <lanewise/emulator/instructions/rounding.hpp>

namespace lw::emulator {
namespace {

using Values = std::array<double, 3>;
using Formula = double (*)(In, const Values&);

double sum_of(In in, double a, double b, double c) {
  return in.type.format == Type::f64 ? std::fma(a, b, c) : reference::fused_to_odd(a, b, c, rounding_of(in));
}
double add(In in, const Values& x) { return sum_of(in, x[0], 1, x[1]); }
double subtract(In in, const Values& x) { return sum_of(in, x[1], -1, x[0]); }
double multiply(In, const Values& x) { return x[0] * x[1]; }
double fuse(In in, const Values& x) { return sum_of(in, x[0], x[1], x[2]); }
double root(In, const Values& x) { return std::sqrt(x[0]); }
double inverse(In, const Values& x) { return 1 / x[0]; }
double inverse_root(In, const Values& x) { return 1 / std::sqrt(x[0]); }
double sine(In, const Values& x) { return std::sin(x[0]); }
double cosine(In, const Values& x) { return std::cos(x[0]); }
double logarithm(In, const Values& x) { return std::log2(x[0]); }
double power(In, const Values& x) { return std::exp2(x[0]); }
double tangent(In, const Values& x) { return std::tanh(x[0]); }
double negate(In, const Values& x) { return -x[0]; }
double absolute(In, const Values& x) { return std::abs(x[0]); }

double divide(In in, const Values& x) {
  const bool inverse_vanishes = in.has("approx") && std::abs(x[1]) > 0x1p126 && std::isfinite(x[1]);
  return inverse_vanishes ? x[0] * std::copysign(0.0, x[1]) : x[0] / x[1];
}

template <bool Greatest>
double extreme(In in, const Values& x) {
  double best = in.has("abs") ? std::abs(x[0]) : x[0];
  for (std::size_t i = 1; i + 1 < std::min<std::size_t>(in.args.size(), 4); ++i) {
    const double next = in.has("abs") ? std::abs(x[i]) : x[i];
    if (in.has("NaN") && (std::isnan(best) || std::isnan(next))) return NAN;
    const bool above = next == best ? std::signbit(best) : next > best;
    if (std::isnan(best) || (!std::isnan(next) && above == Greatest)) best = next;
  }
  return in.has("xorsign") && std::signbit(x[0]) != std::signbit(x[1]) ? -best : best;
}

/// In a mixed form such as add.f32.f16, only the last operand has the result's type.
Type operand_type(In in, S s, int i) { return i + 1 < s.count ? in.source_type.format : in.type.format; }

template <Formula How>
u64 compute(Machine&, In in, S s) {
  const Type type = in.type.format;
  const int width = in.type.element_bits();
  u64 result = 0;
  for (int shift = 0; shift < in.type.bits; shift += width) {
    Values x{};
    for (int i = 0; i < std::min(s.count, 3); ++i)
      x[i] = float_value(operand_type(in, s, i), s.value[i] >> shift, in.has("ftz"));
    const bool by_host = type == Type::f64 && rounding_of(in) != Rounding::rn;
    result |= finish_float(in, type, by_host ? reference::directed(rounding_of(in), How, in, x) : How(in, x)) << shift;
  }
  // The approximate f64 instructions work on the upper words alone.
  return type == Type::f64 && in.has("approx") && in.has("ftz") ? result & ~low_bits(32) : result;
}

enum class Operation : unsigned char { other, choice, sum, difference, product };

/// Adding a constant such as 1.5 x 2^23 is how a float is rounded to a whole number on purpose, as expf does.
bool rounds_on_purpose(Type type, const Traced& addend) {
  if (addend.origin != origin::constant || bits(type) < 32) return false;
  const double units = std::ldexp(std::abs(addend.value), -info(type).fraction_bits);
  return units >= 1 && units < 2;
}

template <Formula How, Operation Kind>
Shadow shadow_of(In in, std::span<const Traced> x, double value) {
  const Type type = in.type.format;
  Shadow shadow;
  if (Kind == Operation::other || Kind == Operation::choice) {
    std::array<Shadow, 3> operands;
    std::ranges::transform(x, operands.begin(), &Traced::shadow);
    shadow = applied([&](const Values& at) { return How(in, at); }, std::span(operands).first(x.size()));
  } else if (Kind == Operation::product) {
    if (x.size() == 3 && rounds_on_purpose(type, x[2])) return {value};
    shadow = fused(x[0].shadow, x[1].shadow, x.size() == 3 ? x[2].shadow : Shadow{-0.0});
  } else {
    if (rounds_on_purpose(type, x[0]) || rounds_on_purpose(type, x[1])) return {value};
    shadow = fused(x[1].shadow, {Kind == Operation::sum ? 1.0 : -1.0}, x[0].shadow);
  }
  // Exact arithmetic on constants and indices is the same in any program.
  const bool is_certain = shadow.is_just(value) && type != Type::f64 && std::ranges::all_of(x, [](const Traced& one) {
                            return is_one_of(one.origin, origin::plain, origin::constant);
                          });
  if (Kind != Operation::choice && !is_certain) shadow.note_rounding(type, shadow.exact);
  shadow.exact = clamped(in, shadow.exact);
  return shadow;
}

template <Formula How, Operation Kind>
Origins trace(Machine& m, In in, S s, u64 result) {
  const Type type = in.type.format;
  const int size = in.type.element_bits() / 8;
  const int count = std::min(s.count, 3);
  Origins origins{};
  for (int byte = 0; byte < in.type.bytes(); byte += size) {
    std::array<Traced, 3> operands;
    std::array<Origin, 3> x{};
    for (int i = 0; i < count; ++i) {
      const Type own = operand_type(in, s, i);
      operands[i] = float_operand(m, &(*s.from[i])[byte], s.value[i] >> (8 * byte) & low_bits(bits(own)), own, s.lane);
      x[i] = operands[i].origin == origin::constant && operands[i].value == 0 ? origin::plain : operands[i].origin;
    }
    const auto is_one = [&](int i) { return x[i] == origin::constant && operands[i].value == 1; };
    const bool is_followed =
        (Kind == Operation::sum || Kind == Operation::product) && !in.has("sat") && !in.has("relu");
    const Origin made = !is_followed             ? m.blend({x[0], x[1], x[2]}, type)
                        : Kind == Operation::sum ? m.sum(x[0], x[1], type)
                        : is_one(0)              ? m.sum(x[1], x[2], type)
                        : is_one(1)              ? m.sum(x[0], x[2], type)
                                                 : m.product(x[0], x[1], x[2], type);
    const double value = float_value(type, result >> (8 * byte));
    const Shadow shadow = shadow_of<How, Kind>(in, std::span(operands).first(count), value);
    origin::spread(m.result.provenance.shade(made, shadow, value, type, m.site), &origins[byte], size);
  }
  return origins;
}

template <Formula How, Operation Kind = Operation::other>
void arithmetic(Machine& m, In in) {
  const bool is_mixed = in.source_type.format != in.type.format;
  if (!in.type.is_float() || (is_mixed && (in.type.format != Type::f32 || in.source_type.bits != 16))) m.refuse();
  m.result.inexact |= in.has("approx") || in.has("full");
  each_lane(m, in, compute<How>, trace<How, Kind>, true);
}

u64 copy_sign(Machine&, In in, S s) {
  const u64 sign = reference::sign_bit(in.type.format);
  return (s.value[0] & sign) | (s.value[1] & ~sign);
}

u64 classify(Machine&, In in, S s) {
  const double value = float_value(in.type.format, s.value[0]);
  const bool subnormal = value != 0 && float_value(in.type.format, s.value[0], true) == 0;
  const bool holds = in.has("finite")       ? std::isfinite(value)
                     : in.has("infinite")   ? std::isinf(value)
                     : in.has("number")     ? !std::isnan(value)
                     : in.has("notanumber") ? std::isnan(value)
                     : in.has("normal")     ? std::isfinite(value) && !subnormal
                                            : subnormal;
  return holds ? 1 : 0;
}

constexpr std::string_view rounded = "f16 f16x2 bf16 bf16x2 f32 f32x2 f64 rn rz rm rp ftz sat relu approx full";
constexpr std::string_view ordered = "f16 f16x2 bf16 bf16x2 f32 f64 ftz NaN xorsign abs";

constexpr OpcodeRow float_table[] = {
    {"add", arithmetic<add, Operation::sum>, 3, rounded},
    {"sub", arithmetic<subtract, Operation::difference>, 3, rounded},
    {"mul", arithmetic<multiply, Operation::product>, 3, rounded},
    {"fma", arithmetic<fuse, Operation::product>, 4, rounded},
    {"mad", arithmetic<fuse, Operation::product>, 4, rounded},
    {"div", arithmetic<divide>, 3, rounded},
    {"sqrt", arithmetic<root>, 2, rounded},
    {"rcp", arithmetic<inverse>, 2, rounded},
    {"rsqrt", arithmetic<inverse_root>, 2, rounded},
    {"sin", arithmetic<sine>, 2, rounded},
    {"cos", arithmetic<cosine>, 2, rounded},
    {"lg2", arithmetic<logarithm>, 2, rounded},
    {"ex2", arithmetic<power>, 2, rounded},
    {"tanh", arithmetic<tangent>, 2, rounded},
    {"neg", arithmetic<negate, Operation::choice>, 2, rounded},
    {"abs", arithmetic<absolute, Operation::choice>, 2, rounded},
    {"min", arithmetic<extreme<false>, Operation::choice>, 3, ordered},
    {"max", arithmetic<extreme<true>, Operation::choice>, 3, ordered},
    {"copysign", per_lane<copy_sign, trace_opaque>, 3, "f32 f64"},
    {"testp", per_lane<classify, trace_opaque>, 2, "f32 f64 finite infinite number notanumber normal subnormal"},
};

}  // namespace

std::span<const OpcodeRow> float_opcodes() { return float_table; }

}  // namespace lw::emulator
