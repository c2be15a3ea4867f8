#pragma once

#include <vector>

#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {

/// Records a multiply, and returns the origin of each element of its result.
std::vector<Origin> trace_multiply(Machine& m, Multiply multiply, const std::vector<Origin>& c, bool followed);

}  // namespace lw::emulator
