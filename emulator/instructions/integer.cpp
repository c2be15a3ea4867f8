// Integer arithmetic.
#include <algorithm>

#include <lanewise/emulator/instructions/each_lane.hpp>

namespace lw::emulator {
namespace {

Wide operand(In in, S s, int i) { return number(s.value[i], in.type); }

/// Applies `.sat`, and sets the carry for `.cc`.
u64 finish(Machine& m, In in, S s, Wide exact, Wide as_unsigned) {
  if (in.has("cc")) {
    const bool carries = as_unsigned >> in.type.bits != 0;
    m.warp->carry = (m.warp->carry & ~lane_bit(s.lane)) | (carries ? lane_bit(s.lane) : 0);
  }
  return static_cast<u64>(in.has("sat") ? std::clamp<Wide>(exact, INT32_MIN, INT32_MAX) : exact);
}

template <int Sign, bool Carries>
u64 add(Machine& m, In in, S s) {
  if (!Carries && in.qualifiers.none()) return s.value[0] + static_cast<u64>(Sign) * s.value[1];
  const int carry = Carries && has_lane(m.warp->carry, s.lane) ? 1 : 0;
  const u64 mask = low_bits(in.type.bits);
  return finish(m, in, s, operand(in, s, 0) + Sign * (operand(in, s, 1) + carry),
                Wide{s.value[0] & mask} + Sign * (Wide{s.value[1] & mask} + carry));
}

u64 multiply(Machine&, In in, S s) {
  const __uint128_t full = static_cast<__uint128_t>(operand(in, s, 0)) * static_cast<__uint128_t>(operand(in, s, 1));
  return static_cast<u64>(in.has("hi") ? full >> in.type.bits : full);
}

u64 multiply24(Machine&, In in, S s) {
  const Scalar narrow{in.type.kind, 24};
  return static_cast<u64>(number(s.value[0], narrow) * number(s.value[1], narrow) >> (in.has("hi") ? 16 : 0));
}

template <Compute Product, bool Carries>
u64 multiply_add(Machine& m, In in, S s) {
  const u64 product = Product(m, in, s);
  if (!Carries && !in.has("cc") && !in.has("sat")) return product + s.value[2];
  return add<1, Carries>(m, in, {s.lane, 2, {product, s.value[2]}});
}

u64 divide(Machine&, In in, S s) {
  return operand(in, s, 1) == 0 ? ~u64{0} : static_cast<u64>(operand(in, s, 0) / operand(in, s, 1));
}
u64 remainder(Machine&, In in, S s) {
  return operand(in, s, 1) == 0 ? ~u64{0} : static_cast<u64>(operand(in, s, 0) % operand(in, s, 1));
}
u64 negate(Machine&, In, S s) { return 0 - s.value[0]; }
u64 absolute(Machine&, In in, S s) { return operand(in, s, 0) < 0 ? 0 - s.value[0] : s.value[0]; }
u64 difference(Machine&, In in, S s) {
  const Wide gap = operand(in, s, 0) - operand(in, s, 1);
  return s.value[2] + static_cast<u64>(gap < 0 ? -gap : gap);
}

template <bool Greatest>
u64 extreme(Machine&, In in, S s) {
  const Wide chosen = (operand(in, s, 0) > operand(in, s, 1)) == Greatest ? operand(in, s, 0) : operand(in, s, 1);
  return in.has("relu") && chosen < 0 ? 0 : static_cast<u64>(chosen);
}

/// dp4a, and dp2a with its two 16-bit elements of a.
template <int Count>
u64 dot(Machine&, In in, S s) {
  Wide total = s.value[2];
  for (int i = 0; i < Count; ++i) {
    total += number(s.value[0] >> (32 / Count * i), {in.type.kind, 32 / Count}) *
             number(s.value[1] >> (8 * i + (in.has("hi") ? 16 : 0)), {in.source_type.kind, 8});
  }
  return static_cast<u64>(total);
}

bool is_plain(S s, int i) { return *s.from[i] == Register::all_plain; }
bool is_zero_byte(const Origins& from, u64 value, int byte) {
  return from[byte] == origin::plain && (value >> (8 * byte) & 0xff) == 0;
}

/// Compilers pack values by adding them, where no byte is set in both.
std::optional<Origins> merged(const Origins& x, u64 x_value, const Origins& y, u64 y_value) {
  Origins both{};
  for (int i = 0; i < 8; ++i) {
    if (!is_zero_byte(x, x_value, i) && !is_zero_byte(y, y_value, i)) return std::nullopt;
    both[i] = x[i] | y[i];
  }
  return both;
}

Origin whole(Machine& m, S s, int i, int bytes) {
  return m.value_of(s.from[i]->data(), bytes, s.value[i] & low_bits(8 * bytes), Type::none, s.lane);
}

Origins trace_add(Machine& m, In in, S s, u64 result) {
  const u64 mask = low_bits(in.type.bits);
  if (const auto both = merged(*s.from[0], s.value[0] & mask, *s.from[1], s.value[1] & mask)) return *both;
  if (in.type.bits != 32) return trace_opaque(m, in, s, result);
  return spread(m.sum(whole(m, s, 0, 4), whole(m, s, 1, 4), Type::s32), 4);
}

Origins trace_product(Machine& m, In in, S s, u64 result) {
  const int bytes = in.type.bytes() * (in.has("wide") ? 2 : 1);
  if (in.has("hi")) return trace_opaque(m, in, s, result);
  for (const int factor : {0, 1}) {
    const u64 scale = s.value[factor] & low_bits(in.type.bits);
    if (!is_plain(s, factor) || (scale != 0 && (!std::has_single_bit(scale) || std::countr_zero(scale) % 8 != 0)))
      continue;
    const Origins wide = extended(s.from[1 - factor]->data(), in.type, 8 * bytes);
    Origins shifted{};
    for (int i = std::countr_zero(scale) / 8; i < bytes; ++i) shifted[i] = wide[i - std::countr_zero(scale) / 8];
    const Sources terms{s.lane, 2, {multiply(m, in, s), s.value[2]}, {&shifted, s.from[2]}};
    if (const auto both = merged(shifted, terms.value[0] & low_bits(8 * bytes), *s.from[2], s.value[2])) return *both;
    if (bytes == 4 && in.type.bits == 32) return trace_add(m, in, terms, result);
  }
  if (bytes != 4 || is_plain(s, 0) || is_plain(s, 1)) return trace_opaque(m, in, s, result);
  const int size = in.type.bytes();
  return spread(m.product(whole(m, s, 0, size), whole(m, s, 1, size), whole(m, s, 2, 4), Type::s32), 4);
}

Origins trace_dot(Machine& m, In in, S s, u64) {
  Origin total = whole(m, s, 2, 4);
  for (int i = 0; i < 4; ++i) {
    const auto byte = [&](int which, const Scalar& type) {
      return m.value_of(&(*s.from[which])[i], 1, s.value[which] >> (8 * i) & 0xff,
                        type.is_signed() ? Type::s8 : Type::u8, s.lane);
    };
    total = m.product(byte(0, in.type), byte(1, in.source_type), total, Type::s32);
  }
  return spread(total, 4);
}

constexpr OpcodeRow integer_table[] = {
    {"add", per_lane<add<1, false>, trace_add>, 3, "int sat cc"},
    {"addc", per_lane<add<1, true>, trace_opaque>, 3, "int cc"},
    {"sub", per_lane<add<-1, false>, trace_opaque>, 3, "int sat cc"},
    {"subc", per_lane<add<-1, true>, trace_opaque>, 3, "int cc"},
    {"mul", per_lane<multiply, trace_product>, 3, "int lo hi wide"},
    {"mad", per_lane<multiply_add<multiply, false>, trace_product>, 4, "int lo hi wide sat cc"},
    {"madc", per_lane<multiply_add<multiply, true>, trace_opaque>, 4, "int lo hi cc"},
    {"mul24", per_lane<multiply24, trace_opaque>, 3, "int lo hi"},
    {"mad24", per_lane<multiply_add<multiply24, false>, trace_opaque>, 4, "int lo hi sat"},
    {"div", per_lane<divide, trace_opaque>, 3, "int"},
    {"rem", per_lane<remainder, trace_opaque>, 3, "int"},
    {"neg", per_lane<negate, trace_opaque>, 2, "int"},
    {"abs", per_lane<absolute, trace_opaque>, 2, "int"},
    {"sad", per_lane<difference, trace_opaque>, 4, "int"},
    {"min", per_lane<extreme<false>, trace_opaque>, 3, "int relu"},
    {"max", per_lane<extreme<true>, trace_opaque>, 3, "int relu"},
    {"dp4a", per_lane<dot<4>, trace_dot>, 4, "s32 u32"},
    {"dp2a", per_lane<dot<2>, trace_opaque>, 4, "s32 u32 lo hi"},
};

}  // namespace

std::span<const OpcodeRow> integer_opcodes() { return integer_table; }

}  // namespace lw::emulator
