// The forms that recordings show a GPU agreeing on.
#pragma once

#include <map>
#include <string>

#include <lanewise/ptx_atoms/targets.cuh>

namespace lw::formats {

/// A GPU that agreed with the model.
struct Witness {
  std::string gpu;
  Arch arch;
};

/// By the spelling of the form.
using VerifiedForms = std::multimap<std::string, Witness>;

}  // namespace lw::formats
