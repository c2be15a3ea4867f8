// The PTX inside a program.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <lanewise/ptx_atoms/targets.cuh>

namespace lw::debug {

/// From a fatbin, or PTX itself: that for the newest target that `wanted` runs, or without one for Hopper or else the
/// newest. Throws Unavailable if there is none.
std::string ptx_in(std::string_view image, std::optional<Arch> wanted);

}  // namespace lw::debug
