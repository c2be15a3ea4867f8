// Instructions in which each lane computes one result from its own operands.
#pragma once

#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {

/// One lane's source operands.
struct Sources {
  int lane = 0;
  int count = 0;
  std::array<u64, 4> value{};
  std::array<const Origins*, 4> from{};
};

using S = const Sources&;
/// Holds a register's integer of either signedness, with room for a carry.
using Wide = __int128_t;

/// The integer of `type` in a register's low bits.
inline Wide number(u64 value, const Scalar& type) {
  return type.is_signed() ? Wide{sign_extended(value, type.bits)} : Wide{value & low_bits(type.bits)};
}

using Compute = u64 (*)(Machine&, const Instruction&, const Sources&);
/// The origins of the result's bytes.
using Trace = Origins (*)(Machine&, const Instruction&, const Sources&, u64 result);

/// `trace` runs only for lanes with a traced source, unless `always`.
void each_lane(Machine& m, const Instruction& in, Compute compute, Trace trace, bool always = false);

template <Compute How, Trace Whence>
void per_lane(Machine& m, const Instruction& in) {
  each_lane(m, in, How, Whence);
}

/// A floating-point operand.
struct Traced {
  Origin origin = origin::plain;
  double value = 0;
  Shadow shadow;
};

/// Reads the `type` in `bits`, whose bytes have these origins.
Traced float_operand(Machine& m, const Origin* bytes, u64 bits, Type type, int lane);

/// Every byte depends on every source.
Origins trace_opaque(Machine& m, const Instruction& in, const Sources& s, u64 result);
/// The origins of `bytes` bytes that are all of `value`.
Origins spread(Origin value, int bytes);
/// What fills the bytes above a signed value whose top byte has this origin.
inline Origin sign_of(Origin top) { return top == origin::plain || origin::is_faulty(top) ? top : origin::sign; }
/// Keeps the bytes of `type`, and extends them to a register of `bits`.
Origins extended(const Origin* from, const Scalar& type, int bits);

}  // namespace lw::emulator
