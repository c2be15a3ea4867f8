// The picture that goes with a wrong value.
#pragma once

#include <span>
#include <vector>

#include <lanewise/emulator/buffer.hpp>
#include <lanewise/formats/findings.hpp>

namespace lw::validators::kernel_check {

/// The numbers around one element of a buffer, beside those expected, which are row-major. So is `wrong`, which
/// says which are out of tolerance.
formats::Comparison compare_numbers(const emulator::Buffer& got, std::span<const double> expected, int row, int col,
                                    const std::vector<bool>& wrong);

}  // namespace lw::validators::kernel_check
