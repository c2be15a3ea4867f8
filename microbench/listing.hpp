// Internal to this layer: counting instructions in SASS.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/form.cuh>
#include <lanewise/runtime/disassembly.hpp>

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

}  // namespace lw::microbench
