// What ptxas makes of a form.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/microbench/proof.hpp>

namespace lw::microbench {

/// What one instance of a form becomes.
struct Translation {
  std::string sass;  ///< Such as "HMMA.16816.F32", or "2 HMMA.16816.F32 + 16 others".
  bool native = false;
  std::vector<Claim> claims;  ///< For a loop that holds one instance.
};

/// "native", "emulated", or without a translation "unknown".
const char* implementation_name(const std::optional<Translation>& translation);

/// From a kernel of lone_kernel.cuh.
Translation translation_of(const Form& form, Listing lone);

/// For each form, on all cores. Empty for one that does not compile. Throws Unavailable without a disassembler.
std::vector<std::optional<Translation>> translate(std::span<const Form> forms, Arch target);

}  // namespace lw::microbench
