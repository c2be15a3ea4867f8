// The architectures that lanewise knows, and their names.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/h100.cuh>

namespace lw {

/// The targets that the catalogue is held to.
inline constexpr std::array<Arch, 7> known_archs{{{70}, {75}, {80}, {89}, {90}, {100}, {120}}};
/// CUDA 13 assembles for nothing older.
inline constexpr Arch oldest_assembled{75};

/// "sm_90", as results name a GPU's architecture.
inline std::string arch_name(Arch arch) { return "sm_" + std::to_string(arch.sm); }

/// "sm_80", or "sm_90a" where the architecture has features of its own.
inline std::string target_name(Arch arch) { return arch_name(arch) + (has_specific_features(arch) ? "a" : ""); }

/// Takes sm_90, sm_90a and 90 alike.
inline Arch parse_arch(std::string_view text) {
  std::string_view digits = text;
  if (digits.starts_with("sm_")) digits.remove_prefix(3);
  if (digits.ends_with('a') || digits.ends_with('f')) digits.remove_suffix(1);
  Arch arch;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), arch.sm);
  if (error != std::errc() || end != digits.end() || arch.sm < known_archs.front().sm || arch.sm > 999) {
    throw BadInput("'" + std::string(text) +
                   "' is not an architecture with tensor cores; give one from sm_70 on, such as sm_80 or sm_90a.");
  }
  return arch;
}

/// Whether `arch` is of a later generation than any that the catalogue is held to.
constexpr bool is_beyond_catalogue(Arch arch) { return arch.sm / 10 > known_archs.back().sm / 10; }

/// The known targets that take `form`.
inline std::vector<Arch> targets(const Form& form) {
  std::vector<Arch> archs;
  std::ranges::copy_if(known_archs, std::back_inserter(archs), [&](Arch arch) { return supports(arch, form); });
  return archs;
}

/// Where the user names none: Hopper, or the first architecture that takes `form`.
constexpr Arch default_arch(const Form& form) { return supports(h100_arch, form) ? h100_arch : first_arch(form); }

/// "8.7", from the 87 that `ptx_version` gives.
inline std::string ptx_version_text(int version) {
  return std::to_string(version / 10) + "." + std::to_string(version % 10);
}

}  // namespace lw
