// Between users' arrays and the bits of an operand's elements.
#pragma once

#include <optional>
#include <vector>

#include <lanewise/formats/array.hpp>
#include <lanewise/ptx_atoms/registers.cuh>
#include <lanewise/reference/numbers.hpp>

namespace lw::formats {

/// The width of an unsigned array's items: its dtype's, or in hexadecimal text the least that holds all its digits.
int pattern_bits(const Array& array);

/// For a floating-point type an unsigned array holds bit patterns. Any other holds values. Throws BadInput if the
/// patterns are of another width than the type, and so must be another type's.
bool holds_bit_patterns(const Array& array, Type type);

/// Values that an operand's type cannot hold, and that were all changed in one way.
struct InputChange {
  enum class Kind : unsigned char { saturated, overflowed, underflowed, rounded, truncated };
  Kind kind = Kind::rounded;
  Type type = Type::none;
  std::size_t count = 0;
  std::size_t total = 0;
  std::string where;  ///< Of the value that changed most, such as "[3][5]".
  double given = 0;
  double used = 0;
};
using InputChanges = std::vector<std::pair<Operand, InputChange>>;
const char* name(InputChange::Kind kind);
/// "3 of 256 values were rounded to bf16, such as ...".
std::string change_text(const InputChange& change);

/// The elements of an array, as an operand of type `type`. Values are rounded, though a tf32 keeps all of an f32's
/// bits, as a register would. `Type::none` stands for metadata entries.
std::vector<reference::Bits> to_elements(const Array& array, Type type);
/// How those elements differ from the array's values.
std::vector<InputChange> changes_of(const Array& array, Type type, const std::vector<reference::Bits>& elements);

/// Registers of `width` bits. Any dtype as wide gives its bits, wider integers give their values, and others nothing.
std::optional<std::vector<reference::Bits>> to_registers(const Array& array, int width);

/// Elements of f16, f32, f64 or s32, in their own dtype.
Array from_elements(std::vector<std::size_t> shape, std::vector<reference::Bits> elements, Type type);

}  // namespace lw::formats
