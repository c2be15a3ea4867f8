// Between users' arrays and the bits of an operand's elements.
#pragma once

#include <optional>
#include <vector>

#include <lanewise/formats/array.hpp>
#include <lanewise/reference/numbers.hpp>

namespace lw::formats {

/// For a floating-point type an unsigned array holds bit patterns. Any other holds values.
inline bool holds_bit_patterns(const Array& array, Type type) {
  return array.kind == Array::Kind::unsigned_integer && is_float(type);
}

/// The elements of an array, as an operand of type `type`. Values are rounded. `Type::none` stands for metadata
/// entries.
std::vector<reference::Bits> to_elements(const Array& array, Type type);

/// Registers of `width` bits. Any dtype as wide gives its bits, wider integers give their values, and others nothing.
std::optional<std::vector<reference::Bits>> to_registers(const Array& array, int width);

/// Elements of f16, f32, f64 or s32, in their own dtype.
Array from_elements(std::vector<std::size_t> shape, std::vector<reference::Bits> elements, Type type);

}  // namespace lw::formats
