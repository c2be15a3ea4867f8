// Proving from its SASS what a timed loop holds.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/form.cuh>
#include <lanewise/runtime/compiler/disassembly.hpp>

namespace lw::microbench {

using Sass = runtime::Instruction;
using Listing = std::span<const Sass>;
using Counts = std::map<std::string, int>;

/// As a mnemonic, it stands for every tensor-core multiply.
inline constexpr const char* any_multiply = "MMA";

/// The opcode that does a form's work.
std::string opcode_of(const Form& form);

/// Whether the instruction's mnemonic is `mnemonic`, or that with more modifiers.
bool matches(const Sass& instruction, std::string_view mnemonic);

/// Adds an instruction, and what it calls: ptxas keeps some emulations in subroutines.
void add_executed(Listing kernel, const Sass& instruction, std::vector<const Sass*>& executed, int depth = 0);

/// Whether any of them calls a function that the driver supplies, and that the listing therefore lacks.
bool calls_driver(const std::vector<const Sass*>& executed);

/// Those that match, by their whole mnemonics.
Counts count(const std::vector<const Sass*>& executed, std::string_view mnemonic);
int total(const Counts& counts);

/// One iteration of the timed loop runs `count` instructions that `mnemonic` matches.
struct Claim {
  std::string mnemonic;  ///< Such as "LDSM" or "LDS.128".
  int count = 1;
  bool or_more = false;  ///< For an emulation's ordinary instructions, which the loop's own may join.
};

struct Proof {
  std::string refusal;        ///< Why a figure from this kernel would mislead. Empty if every claim holds.
  std::string sass;           ///< The mnemonics that the exact claims found.
  bool calls_driver = false;  ///< The refusal is only that part of the loop cannot be read.
};

/// The timed code lies between a Stopwatch's readings.
Proof prove(Listing kernel, std::span<const Claim> claims);

}  // namespace lw::microbench
