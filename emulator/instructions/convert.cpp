// cvt.
#include <algorithm>
#include <cmath>

#include <lanewise/emulator/instructions/each_lane.hpp>
#include <lanewise/emulator/instructions/rounding.hpp>

namespace lw::emulator {
namespace {

Wide saturated(Wide value, const Scalar& type) {
  const Wide most = low_bits(type.bits - (type.is_signed() ? 1 : 0));
  return std::clamp(value, type.is_signed() ? -most - 1 : 0, most);
}

u64 between_integers(Machine&, In in, S s) {
  if (!in.has("sat")) return widened(widened(s.value[0], in.source_type), in.type);
  return static_cast<u64>(saturated(number(s.value[0], in.source_type), in.type));
}

Origins trace_integers(Machine& m, In in, S s, u64 result) {
  if (in.has("sat")) return trace_opaque(m, in, s, result);
  return extended(extended(s.from[0]->data(), in.source_type, 64).data(), in.type, in.args[0].bits);
}

double to_whole(In in, double value) {
  return in.has("rni")   ? std::nearbyint(value)
         : in.has("rzi") ? std::trunc(value)
         : in.has("rmi") ? std::floor(value)
         : in.has("rpi") ? std::ceil(value)
                         : value;
}

double source_value(In in, u64 bits) {
  return to_whole(in, float_value(in.source_type.format, bits, in.has("ftz") && in.source_type.format == Type::f32));
}

u64 to_integer(Machine&, In in, S s) {
  const double value = source_value(in, s.value[0]);
  if (std::isnan(value))
    return in.type.bits == 64 || in.source_type.bits == 64 ? widened(u64{1} << (in.type.bits - 1), in.type) : 0;
  return static_cast<u64>(saturated(static_cast<Wide>(std::clamp(value, -0x1p65, 0x1p65)), in.type));
}

u64 from_integer(Machine&, In in, S s) {
  const u64 value = widened(s.value[0], in.source_type);
  const bool negative = in.source_type.is_signed() && static_cast<s64>(value) < 0;
  const Type type = in.type.format;
  if (value == 0 || in.has("sat")) return finish_float(in, type, value == 0 || negative ? 0 : 1);
  return reference::round_to(type, {negative, negative ? 0 - value : value, 0}, rounding_of(in),
                             info(type).fraction_bits);
}

u64 to_tf32(In in, u64 bits) {
  if (in.has("rna")) return reference::to_tf32_away(bits, in.has("satfinite"));
  return finish_float(in, Type::tf32, float_value(Type::f32, bits)) & ~low_bits(reference::ignored_bits(Type::tf32));
}

/// Element `i` of the result comes from this operand, at this bit. Of two operands, the first goes high.
std::pair<int, int> source_of(In in, S s, int i) {
  return s.count >= 2 ? std::pair(1 - i, 0) : std::pair(0, i * in.source_type.element_bits());
}

u64 between_floats(Machine&, In in, S s) {
  if (in.type.format == Type::tf32) return to_tf32(in, s.value[0]);
  if (in.type.format == Type::f32 && in.source_type.format == Type::bf16 && in.qualifiers.none())
    return s.value[0] << 16;
  u64 result = 0;
  for (int i = 0; i < in.type.count; ++i) {
    const auto [operand, shift] = source_of(in, s, i);
    const double value = source_value(in, s.value[operand] >> shift);
    const bool keeps_payload =
        std::isnan(value) && in.source_type.format == Type::f64 && in.type.format == Type::f32 && !in.has("sat");
    result |= (keeps_payload ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                             : finish_float(in, in.type.format, value))
              << (i * in.type.element_bits());
  }
  return result;
}

/// Rounding to a whole number is meant, so its result is its own shadow, with slack only near a boundary.
Shadow shadow_of(In in, const Shadow& source, double value, bool is_whole) {
  Shadow shadow = source;
  shadow.exact = clamped(in, source.exact);
  if (is_whole) {
    const auto moved = [&](double by) { return std::abs(to_whole(in, source.exact + by) - value); };
    shadow = {value};
    shadow.inherit(source, std::fmax(moved(-source.slack), moved(source.slack)), 0);
  }
  if (in.has("satfinite")) {
    const double most = reference::decode(in.type.format, reference::largest(in.type.format));
    shadow.exact = std::clamp(shadow.exact, -most, most);
  }
  if (shadow.exact != value) shadow.note_type(in.type.format);
  return shadow;
}

Origins trace_to_float(Machine& m, In in, S s, u64 result) {
  const Type type = in.type.format;
  const int size = in.type.element_bits() / 8;
  const int source_size = in.source_type.element_bits() / 8;
  if (size == 0 || source_size == 0) return trace_opaque(m, in, s, result);
  const bool is_whole = in.has("rni") || in.has("rzi") || in.has("rmi") || in.has("rpi");
  const bool alters = in.has("sat") || in.has("relu") || is_whole;
  Provenance& provenance = m.result.provenance;
  Origins origins{};
  for (int i = 0; i < in.type.count; ++i) {
    const auto [operand, shift] = source_of(in, s, i);
    const Origin* bytes = &(*s.from[operand])[shift / 8];
    const u64 held = s.value[operand] >> shift & low_bits(8 * source_size);
    const auto [from, _, source] = in.source_type.is_float()
                                       ? float_operand(m, bytes, held, in.source_type.format, s.lane)
                                       : Traced{m.value_of(bytes, source_size, held, Type::none, s.lane),
                                                0,
                                                {static_cast<double>(number(held, in.source_type))}};
    const Origin made = from == origin::plain ? from
                        : alters || !origin::is_tracked(from)
                            ? m.blend({from}, type)
                            : provenance.add({Node::Kind::convert, type, 0, m.site, from}, from);
    const double value = float_value(type, result >> (8 * size * i));
    origin::spread(provenance.shade(made, shadow_of(in, source, value, is_whole), value, type, m.site),
                   &origins[i * size], size);
  }
  return origins;
}

Origins trace_to_integer(Machine& m, In in, S s, u64) {
  const Origin from = m.value_of(s.from[0]->data(), in.source_type.bytes(), s.value[0], in.source_type.format, s.lane);
  return spread(m.blend({from}, Type::none), in.args[0].bits / 8);
}

void convert(Machine& m, In in) {
  if (in.type.bits == 0) m.refuse();
  if (!in.type.is_float()) {
    if (in.source_type.is_float()) return each_lane(m, in, to_integer, trace_to_integer);
    return each_lane(m, in, between_integers, trace_integers);
  }
  each_lane(m, in, in.source_type.is_float() ? between_floats : from_integer, trace_to_float, true);
}

u64 pack(Machine&, In in, S s) {
  const auto narrow = [&](int i) {
    return static_cast<u64>(saturated(sign_extended(s.value[i], 32), in.type)) & low_bits(in.type.bits);
  };
  return (s.value[2] << in.type.bits | narrow(0)) << in.type.bits | narrow(1);
}

constexpr OpcodeRow convert_table[] = {
    {"cvt", convert, 2,
     "int f16 f16x2 bf16 bf16x2 tf32 f32 f64 e4m3x2 e5m2x2 e3m2x2 e2m3x2 e2m1x2 rn rna rz rm rp rni rzi rmi rpi ftz "
     "sat relu satfinite"},
    {"cvt.pack", per_lane<pack, trace_opaque>, 3, "int sat"},
};

}  // namespace

std::span<const OpcodeRow> convert_opcodes() { return convert_table; }

}  // namespace lw::emulator
