// Moves and bit operations. Origins follow every byte that passes through whole.
#include <algorithm>

#include <lanewise/emulator/instructions/each_lane.hpp>
#include <lanewise/emulator/instructions/rounding.hpp>

namespace lw::emulator {
namespace {

void move(Machine& m, In in) {
  const Arg& to = in.args[0];
  const Arg& from = in.args[1];
  const auto parts = static_cast<int>(std::max(to.size(), from.size()));
  if (parts > 4 || to.size() == 0 || from.size() == 0 || (to.size() > 1 && from.size() > 1))
    m.refuse(in.text + " with these operands");
  const int width = in.type.bits / parts;
  std::array<const Register*, 4> sources{};
  Mask traced = 0;
  for (std::size_t i = 0; i < from.size(); ++i) traced |= (sources[i] = &m.read(from.item(i), true))->traced;
  const Register& lead = *sources[(sources[0]->traced != 0 ? 0 : from.size() - 1)];
  const auto [load, issued_by, group] = std::tuple(lead.load, lead.issued_by, lead.group);
  for (std::size_t part = 0; part < to.size(); ++part) {
    Register& target = m.write(to.item(part));
    for (const int lane : Lanes{m.active}) {
      u64 value = 0;
      for (std::size_t i = 0; i < from.size(); ++i)
        value |= (sources[i]->value[lane] >> (part * width) & low_bits(width)) << (i * width);
      if (!has_lane(traced, lane)) {
        target.value[lane] = value;
        continue;
      }
      Origins origins{};
      const int bytes = (width + 7) / 8;
      for (std::size_t i = 0; i < from.size(); ++i)
        std::copy_n(sources[i]->origins(lane).begin() + part * bytes, bytes, origins.begin() + i * bytes);
      target.set(lane, value, origins);
    }
    target.traced &= traced | ~m.active;
    std::tie(target.load, target.issued_by, target.group) = std::tie(load, issued_by, group);
  }
}

bool takes_first(In in, S s) {
  if (in.opcode->name == "selp") return (s.value[2] & 1) != 0;
  return in.source_type.is_float() ? float_value(Type::f32, s.value[2], in.has("ftz")) >= 0
                                   : sign_extended(s.value[2], 32) >= 0;
}
u64 select(Machine&, In in, S s) { return s.value[takes_first(in, s) ? 0 : 1]; }

/// After a close call, another program may have chosen the other float, so the slack reaches that far.
Origins either(Machine& m, In in, S s, int chosen) {
  Provenance& provenance = m.result.provenance;
  Type type = in.type.format;
  for (const int i : {0, 1}) type = is_float(type) ? type : provenance.type_of((*s.from[i])[0]);
  if (!is_float(type) || bits(type) != in.type.bits) return *s.from[chosen];
  const auto operand = [&](int i) {
    return float_operand(m, s.from[i]->data(), s.value[i] & low_bits(in.type.bits), type, s.lane);
  };
  auto [from, value, shadow] = operand(chosen);
  const Shadow other = operand(1 - chosen).shadow;
  const double reach = std::abs(other.exact - shadow.exact) + other.slack;
  shadow.inherit(other, std::isfinite(reach) ? reach : 0, 0);
  return spread(provenance.shade(m.blend({from}, type), shadow, value, type, m.site), in.type.bytes());
}

Origins trace_select(Machine& m, In in, S s, u64) {
  const Origin choice = (*s.from[2])[0];
  if (origin::is_faulty(choice)) return spread(origin::value_start(choice), in.type.bytes());
  const int chosen = takes_first(in, s) ? 0 : 1;
  const bool was_close = origin::is_computed(choice) && m.result.provenance.node(choice).kind == Node::Kind::close_call;
  return was_close ? either(m, in, s, chosen) : *s.from[chosen];
}

/// `Table` is lop3's, or -1 to take it from the fourth operand.
template <int Table>
u64 logic(Machine&, In, S s) {
  if (Table == 0xc0) return s.value[0] & s.value[1];
  if (Table == 0xfc) return s.value[0] | s.value[1];
  if (Table == 0x3c) return s.value[0] ^ s.value[1];
  const u64 table = Table < 0 ? s.value[3] : Table;
  u64 result = 0;
  for (int row = 0; row < 8; ++row) {
    const auto term = [&](int i) { return (row >> (2 - i) & 1) != 0 ? s.value[i] : ~s.value[i]; };
    if ((table >> row & 1) != 0) result |= term(0) & term(1) & term(2);
  }
  return result;
}

/// A result with its traced bytes cleared, and the bits of it that follow one byte, and that byte's lowest bit.
struct Influence {
  u64 cleared;
  u64 all;
  u64 lowest;
};

void follow_byte(std::span<Origin> origins, Origin from, const Influence& influence, bool is_signed) {
  for (std::size_t to = 0; to < origins.size(); ++to) {
    const auto part = [&](u64 word) { return word >> (8 * to) & 0xff; };
    if (part(influence.all) == 0 || origin::is_faulty(origins[to])) continue;
    const bool whole = part(influence.all) == 0xff;
    const bool alone = whole && origins[to] == origin::plain && part(influence.cleared) == 0;
    // A fault passes on only with a whole byte, since masks are how the unset parts of a word are dropped.
    if ((alone && part(influence.lowest) == 1) || (whole && origin::is_faulty(from))) {
      origins[to] = from;
    } else {
      origins[to] = alone && part(influence.lowest) == 0 && is_signed ? origin::sign : origin::opaque;
    }
  }
}

/// For any operation that only moves and masks bits: it is tried on each traced byte, all zeros and all ones, to see
/// which bits of the result follow that byte. The first `Data` operands are data, and the rest steer.
template <Compute How, int Data>
Origins trace_bytes(Machine& m, In in, S s, u64 result) {
  Sources base = s;
  for (int i = 0; i < s.count; ++i) {
    if (i >= Data && *s.from[i] != Register::all_plain) return trace_opaque(m, in, s, result);
    for (int byte = 0; byte < 8; ++byte) {
      if ((*s.from[i])[byte] != origin::plain) base.value[i] &= ~(u64{0xff} << (8 * byte));
    }
  }
  const int bytes = (in.args[0].bits + 7) / 8;
  const u64 cleared = How(m, in, base);
  Origins origins{};
  for (int i = 0; i < std::min(Data, s.count); ++i) {
    for (int byte = 0; byte < 8; ++byte) {
      const Origin from = (*s.from[i])[byte];
      if (from == origin::plain) continue;
      const auto changed_by = [&](const Sources& start, u64 flip) {
        Sources probe = start;
        probe.value[i] ^= flip << (8 * byte);
        return How(m, in, probe);
      };
      const u64 all = (changed_by(base, 0xff) ^ cleared) | (changed_by(s, 0xff) ^ result);
      const u64 lowest = changed_by(base, 1) ^ cleared;
      follow_byte(std::span(origins).first(bytes), from, {cleared, all, lowest}, in.type.is_signed());
    }
  }
  if (result != cleared && origins == Register::all_plain) return trace_opaque(m, in, s, result);
  return origins;
}

template <Compute How, int Data>
void bytewise(Machine& m, In in) {
  if (in.type.bits == 1) return each_lane(m, in, How, trace_opaque);
  each_lane(m, in, How, trace_bytes<How, Data>);
}

/// A predicate that a constant settles owes nothing to its other operand.
template <u64 Settling>
Origins trace_predicates(Machine& m, In in, S s, u64 result) {
  for (const int i : {0, 1}) {
    if (!origin::is_faulty((*s.from[i])[0]) && (s.value[i] & 1) == Settling) return *s.from[i];
  }
  return trace_opaque(m, in, s, result);
}

u64 shift_left(Machine&, In in, S s) {
  const u64 by = s.value[1] & low_bits(32);
  return by >= static_cast<u64>(in.type.bits) ? 0 : s.value[0] << by;
}

u64 shift_right(Machine&, In in, S s) {
  const u64 by = s.value[1] & low_bits(32);
  const u64 value = widened(s.value[0], in.type);
  if (in.type.is_signed()) return static_cast<s64>(value) >> std::min<u64>(by, 63);
  return by > 63 ? 0 : value >> by;
}

u64 funnel(Machine&, In in, S s) {
  const u64 by = in.has("clamp") ? std::min<u64>(s.value[2] & low_bits(32), 32) : s.value[2] & 31;
  const u64 both = s.value[1] << 32 | (s.value[0] & low_bits(32));
  return in.has("l") ? both << by >> 32 : both >> by;
}

u64 permute(Machine&, In in, S s) {
  const u64 both = s.value[1] << 32 | (s.value[0] & low_bits(32));
  const auto mode = static_cast<int>(s.value[2] & 3);
  u64 result = 0;
  for (int i = 0; i < 4; ++i) {
    const int pick = in.has("f4e")    ? mode + i
                     : in.has("b4e")  ? (mode - i) & 7
                     : in.has("rc8")  ? mode
                     : in.has("ecl")  ? std::max(mode, i)
                     : in.has("ecr")  ? std::min(mode, i)
                     : in.has("rc16") ? (mode & 1) * 2 + i % 2
                                      : static_cast<int>(s.value[2] >> (4 * i) & 15);
    const u64 byte = both >> (8 * (pick & 7)) & 0xff;
    result |= (pick < 8 ? byte : (byte >> 7) * 0xff) << (8 * i);
  }
  return result;
}

u64 extract(Machine&, In in, S s) {
  const auto start = static_cast<int>(s.value[1] & 0xff);
  const auto length = static_cast<int>(s.value[2] & 0xff);
  if (length == 0) return 0;
  const u64 value = widened(s.value[0], in.type);
  const u64 moved = in.type.is_signed() ? static_cast<u64>(static_cast<s64>(value) >> std::min(start, 63))
                    : start > 63        ? 0
                                        : value >> start;
  return widened(moved, {in.type.kind, std::min(length, 64)});
}

u64 insert(Machine&, In, S s) {
  const auto start = static_cast<int>(s.value[2] & 0xff);
  if (start > 63) return s.value[1];
  const u64 field = low_bits(static_cast<int>(s.value[3] & 0xff)) << start;
  return (s.value[1] & ~field) | (s.value[0] << start & field);
}

int bounded(In in, u64 value) {
  return static_cast<int>(in.has("wrap") ? value & 31 : std::min<u64>(value & low_bits(32), 32));
}
u64 extend(Machine&, In in, S s) {
  return bounded(in, s.value[1]) == 0 ? 0 : widened(s.value[0], {in.type.kind, bounded(in, s.value[1])});
}
u64 bit_mask(Machine&, In in, S s) { return low_bits(bounded(in, s.value[1])) << bounded(in, s.value[0]); }
u64 count_ones(Machine&, In in, S s) { return std::popcount(widened(s.value[0], in.type)); }
u64 count_zeros(Machine&, In in, S s) { return std::countl_zero(widened(s.value[0], in.type)) - (64 - in.type.bits); }
u64 is_zero(Machine&, In in, S s) { return widened(s.value[0], in.type) == 0 ? 1 : 0; }

u64 find_top(Machine&, In in, S s) {
  u64 value = widened(s.value[0], in.type);
  if (in.type.is_signed() && static_cast<s64>(value) < 0) value = ~value;
  if (value == 0) return all_lanes;
  const int top = 63 - std::countl_zero(value);
  return in.has("shiftamt") ? in.type.bits - 1 - top : top;
}

u64 find_nth(Machine&, In, S s) {
  s64 offset = sign_extended(s.value[2], 32);
  const int step = offset < 0 ? -1 : 1;
  if (offset == 0) return has_lane(static_cast<Mask>(s.value[0]), s.value[1] & 31) ? s.value[1] : all_lanes;
  for (s64 at = sign_extended(s.value[1], 32); at >= 0 && at < 32; at += step) {
    if ((s.value[0] >> at & 1) != 0) offset -= step;
    if (offset == 0) return at;
  }
  return all_lanes;
}

u64 reverse(Machine&, In in, S s) {
  u64 result = 0;
  for (int i = 0; i < in.type.bits; ++i) result = result << 1 | (s.value[0] >> i & 1);
  return result;
}

constexpr OpcodeRow bit_table[] = {
    {"mov", move, 2, "int pred f16 f16x2 f32 f64"},
    {"selp", per_lane<select, trace_select>, 4, "int f32 f64"},
    {"slct", per_lane<select, trace_select>, 4, "int f32 f64 ftz"},
    {"and", bytewise<logic<0xc0>, 2>, 3, "int"},
    {"or", bytewise<logic<0xfc>, 2>, 3, "int"},
    {"and", per_lane<logic<0xc0>, trace_predicates<0>>, 3, "pred"},
    {"or", per_lane<logic<0xfc>, trace_predicates<1>>, 3, "pred"},
    {"xor", bytewise<logic<0x3c>, 2>, 3, "int pred"},
    {"not", bytewise<logic<0x0f>, 1>, 2, "int pred"},
    {"lop3", bytewise<logic<-1>, 3>, 5, "b32"},
    {"shl", bytewise<shift_left, 1>, 3, "int"},
    {"shr", bytewise<shift_right, 1>, 3, "int"},
    {"shf", bytewise<funnel, 2>, 4, "b32 l r wrap clamp"},
    {"prmt", bytewise<permute, 2>, 4, "b32 f4e b4e rc8 ecl ecr rc16"},
    {"bfe", bytewise<extract, 1>, 4, "int"},
    {"bfi", bytewise<insert, 2>, 5, "int"},
    {"szext", bytewise<extend, 1>, 3, "int wrap clamp"},
    {"bmsk", per_lane<bit_mask, trace_opaque>, 3, "b32 wrap clamp"},
    {"popc", per_lane<count_ones, trace_opaque>, 2, "b32 b64"},
    {"clz", per_lane<count_zeros, trace_opaque>, 2, "b32 b64"},
    {"cnot", per_lane<is_zero, trace_opaque>, 2, "int"},
    {"bfind", per_lane<find_top, trace_opaque>, 2, "int shiftamt"},
    {"fns", per_lane<find_nth, trace_opaque>, 4, "b32"},
    {"brev", per_lane<reverse, trace_opaque>, 2, "b32 b64"},
};

}  // namespace

std::span<const OpcodeRow> bit_opcodes() { return bit_table; }

}  // namespace lw::emulator
