#include <lanewise/emulator/instructions/each_lane.hpp>

namespace lw::emulator {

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

}  // namespace lw::emulator
