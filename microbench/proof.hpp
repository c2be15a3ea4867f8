// Reading SASS: what ptxas made of a form, and whether a timed loop holds what its probe names.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/render/form_list.hpp>
#include <lanewise/runtime/disassembly.hpp>

namespace lw::microbench {

using Listing = std::span<const runtime::Instruction>;

/// One iteration of the timed loop runs `count` instructions whose mnemonic is `mnemonic`, or that with more modifiers.
struct Claim {
  std::string mnemonic;  ///< "LDSM" or "LDS.128". "MMA" stands for every tensor-core multiply.
  int count = 1;
  bool or_more = false;  ///< For an emulation's ordinary instructions, which the loop's own may join.
};

struct Proof {
  std::string refusal;  ///< Why a figure from this kernel would mislead. Empty if every claim holds.
  std::string sass;     ///< The mnemonics that the exact claims found.
};

/// The timed code lies between a Stopwatch's readings.
Proof prove(Listing kernel, std::span<const Claim> claims);

/// What one instance of a form becomes.
struct Translation {
  std::string sass;  ///< Such as "HMMA.16816.F32", or "2 HMMA.16816.F32 + 16 others".
  bool native = false;
  std::vector<Claim> claims;  ///< For a loop that holds one instance.
};

/// From a kernel of lone_kernel.cuh.
Translation translation_of(const Form& form, Listing lone);

/// For each form, on all cores. Empty for one that does not compile. Throws Unavailable without a disassembler.
std::vector<std::optional<Translation>> translate(std::span<const Form> forms, Arch target);

/// Fills in each form's implementation and SASS. Throws BadInput unless the list is for one architecture.
void add_sass(render::FormList& list);

}  // namespace lw::microbench
