// The words that follow an opcode's name.
#pragma once

#include <bitset>
#include <string_view>

namespace lw::emulator {

// clang-format off
/// The qualifiers that change what an instruction does here.
inline constexpr std::string_view qualifier_names[] = {
    "rn", "rz", "rm", "rp", "rna", "rni", "rzi", "rmi", "rpi", "ftz", "sat", "satfinite", "relu", "approx", "full",
    "NaN", "xorsign", "abs", "lo", "hi", "wide", "cc", "eq", "ne", "lt", "le", "gt", "ge", "ls", "hs", "equ", "neu",
    "ltu", "leu", "gtu", "geu", "num", "nan", "and", "or", "xor", "add", "min", "max", "inc", "dec", "exch", "cas",
    "popc", "l", "r", "wrap", "clamp", "shiftamt", "f4e", "b4e", "rc8", "ecl", "ecr", "rc16", "finite", "infinite",
    "number", "notanumber", "normal", "subnormal", "up", "down", "bfly", "idx", "all", "any", "uni", "ballot", "to",
    "volatile", "relaxed", "acquire", "release", "acq_rel", "aligned", "arrive", "red", "parity", "expect_tx", "noinc",
    "L2::cache_hint", "multicast::cluster", "row", "col", "a", "b", "async", "cta", "cluster", "nc", "read"};
// clang-format on

/// A qualifier's place in that list, found while compiling.
struct Qualifier {
  std::size_t index = 0;
  consteval Qualifier(const char* name) {  // NOLINT(google-explicit-constructor)
    while (qualifier_names[index] != name) ++index;
  }
};

using Qualifiers = std::bitset<std::size(qualifier_names)>;

}  // namespace lw::emulator
