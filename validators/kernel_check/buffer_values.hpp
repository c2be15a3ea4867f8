// Between a buffer's bits and row-major numbers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <lanewise/emulator/buffer.hpp>
#include <lanewise/formats/array.hpp>

namespace lw::validators::kernel_check {

formats::ArrayFile read_for(const emulator::Buffer& buffer, const std::string& file);

/// `array`, which came from `file` and must have the buffer's shape, as bits of the buffer's type.
std::vector<std::uint64_t> elements_of(const emulator::Buffer& buffer, const formats::Array& array,
                                       const std::string& file);

std::vector<double> values_of(const emulator::Buffer& buffer);

}  // namespace lw::validators::kernel_check
