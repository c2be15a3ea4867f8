// Matrices as users keep them, and their conversion to an operand's elements.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/registers.cuh>
#include <lanewise/ptx_atoms/types.cuh>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/support/json.hpp>

namespace lw::arrays {

/// The size of each axis, outermost first.
using Axes = std::vector<std::size_t>;

/// Numbers of one dtype, in row-major order.
struct Array {
  enum class Kind : unsigned char { floating, signed_integer, unsigned_integer };

  Kind kind = Kind::floating;
  int item_bytes = 8;
  std::vector<std::size_t> shape;
  std::vector<std::uint64_t> items;  ///< Each one's bits, in the low `item_bytes` bytes.
  Type format = Type::none;          ///< Of a floating array that is not IEEE's: bf16 or an fp8.
  int hex_digits = 0;                ///< Of its longest number, if it was written in hexadecimal.
  int mantissa_digits = 0;  ///< The same, if all was written as by %e, so that even a whole number may be rounded.

  /// However the numbers were written.
  bool operator==(const Array& other) const {
    return kind == other.kind && item_bytes == other.item_bytes && shape == other.shape && items == other.items &&
           format == other.format;
  }
  /// Of a floating array.
  [[nodiscard]] Type float_type() const;
  [[nodiscard]] double value(std::size_t index) const;
};

/// "16x8".
std::string shape_text(const std::vector<std::size_t>& shape);

/// Any format, told apart by content. "-" is standard input, and "FILE:NAME" is one array of an archive. Throws
/// BadInput, naming the file and the cause.
Array read_array(const std::filesystem::path& path);

struct ArrayFile {
  Array array;
  bool printed = false;  ///< It was text, whose values may have been rounded.
};

/// What a caller expects of a text, which decides between ways to read it.
struct ExpectedShape {
  /// Which to take from lines that print both, as in "got 1.5 expected 1.6".
  enum class Side : unsigned char { actual, reference };

  std::size_t rows = 0;  ///< 0 if nothing is known.
  std::size_t cols = 0;
  int lanes = 0;  ///< If it may be a dump from each of this many lanes, which then gives one row for each.
  Side side = Side::actual;
};

/// The same, for readers to whom the format matters.
ArrayFile read_array_file(const std::filesystem::path& path, const ExpectedShape& expected = {});

/// As text if `path` ends in .csv or .txt, and otherwise as .npy.
void save_array(const std::filesystem::path& path, const Array& array);

bool is_npy(std::string_view bytes);

/// Any real dtype, byte order and memory order, and ml_dtypes' bfloat16 and e5m2. Booleans become signed integers. The
/// other fp8 types are saved as opaque bytes, and become unsigned ones.
Array parse_npy(std::string_view bytes);
std::string to_npy(const Array& array);

/// Printed indices or brackets give the shape; otherwise each line is a row. Titles, logs and comments are skipped.
/// The array is unsigned if it is written in hexadecimal, signed if it has only whole numbers, and otherwise floating.
Array parse_array_text(std::string_view bytes, const ExpectedShape& expected = {});

/// A line for each row and a blank line between matrices. Unsigned integers are written in hexadecimal.
std::string to_array_text(const Array& array, std::string_view separator = " ");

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

/// JSON has no infinity or NaN, so those are the strings "inf", "-inf" and "nan".
support::Json number_json(double value);

/// Nested lists of such numbers.
support::Json array_json(const Array& array);

/// The most that any of a file's values was printed with.
struct PrintedPrecision {
  std::optional<int> decimals;  ///< Unset where the values are exact.
  int significant_digits = 0;

  /// How far printing can have moved `value`.
  [[nodiscard]] double error(double value) const;
};

/// From the shortest text of each value. Whole numbers count as exact.
PrintedPrecision printed_precision(std::span<const double> values);

}  // namespace lw::arrays
