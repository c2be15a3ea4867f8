// Which forms a soak runs.
#pragma once

#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/targets.cuh>

namespace lw::validators {

/// The widest form of each input type that the GPU runs on its tensor cores, or those that `pattern` matches.
std::vector<Form> soak_forms(std::string_view pattern, Arch arch);

}  // namespace lw::validators
