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

template <Formula How>
u64 compute(Machine&, In in, S s) {
  const Type type = in.type.format;
  const int width = in.type.element_bits();
  u64 result = 0;
  for (int shift = 0; shift < in.type.bits; shift += width) {
    Values x{};
    for (int i = 0; i < std::min(s.count, 3); ++i) x[i] = float_value(type, s.value[i] >> shift, in.has("ftz"));
    const bool by_host = type == Type::f64 && rounding_of(in) != Rounding::rn;
    result |= finish_float(in, type, by_host ? reference::directed(rounding_of(in), How, in, x) : How(in, x)) << shift;
  }
  // The approximate f64 instructions work on the upper words alone.
  return type == Type::f64 && in.has("approx") && in.has("ftz") ? result & ~low_bits(32) : result;
}

enum class Shape : unsigned char { other, sum, product };

template <Shape Kind>
Origins trace(Machine& m, In in, S s, u64) {
  const Type type = in.type.format;
  const int size = in.type.element_bits() / 8;
  Origins origins{};
  for (int byte = 0; byte < in.type.bytes(); byte += size) {
    const auto bits_of = [&](int i) { return s.value[i] >> (8 * byte) & low_bits(8 * size); };
    std::array<Origin, 3> x{};
    for (int i = 0; i < std::min(s.count, 3); ++i) {
      x[i] = m.value_of(&(*s.from[i])[byte], size, bits_of(i), type, s.lane);
      if (x[i] == origin::constant && float_value(type, bits_of(i)) == 0) x[i] = origin::plain;
    }
    const auto is_one = [&](int i) { return x[i] == origin::constant && float_value(type, bits_of(i)) == 1; };
    const Origin value = Kind == Shape::other || in.has("sat") || in.has("relu") ? m.blend({x[0], x[1], x[2]}, type)
                         : Kind == Shape::sum                                    ? m.sum(x[0], x[1], type)
                         : is_one(0)                                             ? m.sum(x[1], x[2], type)
                         : is_one(1)                                             ? m.sum(x[0], x[2], type)
                                                                                 : m.product(x[0], x[1], x[2], type);
    origin::spread(value, &origins[byte], size);
  }
  return origins;
}

template <Formula How, Shape Kind = Shape::other>
void arithmetic(Machine& m, In in) {
  if (!in.type.is_float()) m.refuse();
  m.result.inexact |= in.has("approx") || in.has("full");
  m.note_rounding(in.type.format);
  each_lane(m, in, compute<How>, trace<Kind>);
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

constexpr std::string_view rounded = "f16 f16x2 bf16 bf16x2 f32 f64 rn rz rm rp ftz sat relu approx full";
constexpr std::string_view ordered = "f16 f16x2 bf16 bf16x2 f32 f64 ftz NaN xorsign abs";

constexpr Opcode opcodes[] = {
    {"add", arithmetic<add, Shape::sum>, 3, rounded},
    {"sub", arithmetic<subtract>, 3, rounded},
    {"mul", arithmetic<multiply, Shape::product>, 3, rounded},
    {"fma", arithmetic<fuse, Shape::product>, 4, rounded},
    {"mad", arithmetic<fuse, Shape::product>, 4, rounded},
    {"div", arithmetic<divide>, 3, rounded},
    {"sqrt", arithmetic<root>, 2, rounded},
    {"rcp", arithmetic<inverse>, 2, rounded},
    {"rsqrt", arithmetic<inverse_root>, 2, rounded},
    {"sin", arithmetic<sine>, 2, rounded},
    {"cos", arithmetic<cosine>, 2, rounded},
    {"lg2", arithmetic<logarithm>, 2, rounded},
    {"ex2", arithmetic<power>, 2, rounded},
    {"tanh", arithmetic<tangent>, 2, rounded},
    {"neg", arithmetic<negate>, 2, rounded},
    {"abs", arithmetic<absolute>, 2, rounded},
    {"min", arithmetic<extreme<false>>, 3, ordered},
    {"max", arithmetic<extreme<true>>, 3, ordered},
    {"copysign", per_lane<copy_sign, trace_opaque>, 3, "f32 f64"},
    {"testp", per_lane<classify, trace_opaque>, 2, "f32 f64 finite infinite number notanumber normal subnormal"},
};

}  // namespace

std::span<const Opcode> float_opcodes() { return opcodes; }

}  // namespace lw::emulator
