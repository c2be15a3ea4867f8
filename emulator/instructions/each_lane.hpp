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

using Compute = u64 (*)(Machine&, const Instruction&, const Sources&);
/// The origins of the result's bytes.
using Trace = Origins (*)(Machine&, const Instruction&, const Sources&, u64 result);

/// `trace` runs only for lanes with a traced source, unless `always`.
void each_lane(Machine& m, const Instruction& in, Compute compute, Trace trace, bool always = false);

template <Compute How, Trace Whence>
void per_lane(Machine& m, const Instruction& in) {
  each_lane(m, in, How, Whence);
}

/// Every byte depends on every source.
Origins trace_opaque(Machine& m, const Instruction& in, const Sources& s, u64 result);
/// The origins of `bytes` bytes that are all of `value`.
Origins spread(Origin value, int bytes);
/// What fills the bytes above a signed value whose top byte has this origin.
inline Origin sign_of(Origin top) { return top == origin::plain || origin::is_faulty(top) ? top : origin::sign; }
/// Keeps the bytes of `type`, and extends them to a register of `bits`.
Origins extended(const Origin* from, const Scalar& type, int bits);

/// Finishes setp or set from each lane's comparison.
void finish_comparison(Machine& m, const Instruction& in, bool (*holds)(const Instruction&, u64, u64));

/// Combines the first two sources by the operation that an atomic or a reduction names.
std::pair<u64, Origins> reduce(Machine& m, const Instruction& in, const Scalar& type, const Sources& s, bool is_global);

/// The rounding that an instruction names, or else to nearest.
Rounding rounding_of(const Instruction& in);
/// Rounds any double to a type as an instruction does, with its `.ftz`, `.sat`, `.relu` and `.satfinite`.
u64 finish_float(const Instruction& in, Type type, double value);
double float_value(Type type, u64 bits, bool flush = false);
/// a x b + c in a double, rounded to odd, so that rounding it again to a narrower type rounds only once.
double fused_to_odd(double a, double b, double c, Rounding rounding);

}  // namespace lw::emulator
