#pragma once

#include <utility>

#include <lanewise/emulator/instructions/each_lane.hpp>

namespace lw::emulator {

/// Combines the first two sources by the operation that an atomic or a reduction names.
std::pair<u64, Origins> reduce(Machine& m, In in, const Scalar& type, S s, bool is_global);

}  // namespace lw::emulator
