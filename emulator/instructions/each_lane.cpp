#include <lanewise/emulator/instructions/each_lane.hpp>

namespace lw::emulator {

namespace {

bool combine(const Instruction& in, bool x, bool y) {
  return in.has("and") ? x && y : in.has("or") ? x || y : in.has("xor") ? x != y : x;
}

}  // namespace

void each_lane(Machine& m, const Instruction& in, Compute compute, Trace trace, bool always) {
  Sources s{.count = std::min(4, static_cast<int>(in.args.size()) - 1)};
  std::array<const Register*, 4> sources{};
  Mask traced = always ? all_lanes : 0;
  Site load = no_site;
  for (int i = 0; i < s.count; ++i) {
    sources[i] = &m.read(in.args[i + 1]);
    traced |= sources[i]->traced;
    if (load == no_site && sources[i]->traced != 0) load = sources[i]->load;
  }
  Register& target = m.write(in.args[0]);
  const u64 mask = low_bits(in.args[0].bits);
  for (const int lane : Lanes{m.active}) {
    s.lane = lane;
    for (int i = 0; i < s.count; ++i) s.value[i] = sources[i]->value[lane];
    const u64 result = compute(m, in, s) & mask;
    if (has_lane(traced, lane)) {
      for (int i = 0; i < 4; ++i) s.from[i] = i < s.count ? &sources[i]->origins(lane) : &Register::all_plain;
      target.set(lane, result, trace(m, in, s, result));
    } else {
      target.value[lane] = result;
    }
  }
  target.traced &= traced | ~m.active;
  target.load = load;
}

Origins spread(Origin value, int bytes) {
  Origins origins{};
  origin::spread(value, origins.data(), std::min(bytes, 8));
  return origins;
}

Origins trace_opaque(Machine& m, const Instruction& in, const Sources& s, u64) {
  Origin worst = origin::plain;
  for (int i = 0; i < s.count; ++i) {
    for (const Origin byte : *s.from[i]) {
      if (byte != origin::plain && !origin::is_faulty(worst)) worst = byte;
    }
  }
  return spread(m.blend({worst}, Type::none), (in.args[0].bits + 7) / 8);
}

Origins extended(const Origin* from, const Scalar& type, int bits) {
  Origins origins{};
  const int size = type.bytes();
  for (int i = 0; i < size; ++i) origins[i] = from[i];
  for (int i = size; type.is_signed() && i < bits / 8; ++i) origins[i] = sign_of(from[size - 1]);
  return origins;
}

void finish_comparison(Machine& m, const Instruction& in, bool (*holds)(const Instruction&, u64, u64)) {
  const Register& a = m.read(in.args[1]);
  const Register& b = m.read(in.args[2]);
  const Register& c = in.args.size() > 3 ? m.read(in.args[3]) : a;
  const bool is_setp = in.opcode->name == "setp";
  const int count = in.source_type.count;
  const int width = in.source_type.element_bits();
  const u64 truth = is_setp              ? 1
                    : in.type.is_float() ? reference::encode(in.type.format, 1)
                                         : low_bits(in.type.bits / count);
  const Mask traced = a.traced | b.traced | c.traced;
  Register& target = m.write(in.args[0]);
  Mask seconds = 0;
  for (const int lane : Lanes{m.active}) {
    const auto combined = [&](bool x) { return combine(in, x, (c.value[lane] & 1) != 0); };
    const bool low = holds(in, a.value[lane], b.value[lane]);
    const bool second = combined(count == 2 ? holds(in, a.value[lane] >> width, b.value[lane] >> width) : !low);
    seconds |= second ? lane_bit(lane) : 0;
    u64 result = combined(low) ? truth : 0;
    if (!is_setp && count == 2 && second) result |= truth << width;
    if (has_lane(traced, lane)) {
      const Sources s{lane, 3, {}, {&a.origins(lane), &b.origins(lane), &c.origins(lane)}};
      target.set(lane, result, trace_opaque(m, in, s, result));
    } else {
      target.value[lane] = result;
    }
  }
  target.traced &= traced | ~m.active;
  m.write_predicate(in.args[0].predicate, seconds);
}

}  // namespace lw::emulator
