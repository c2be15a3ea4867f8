// Matrices as users keep them: .npy, .npz and .safetensors files, and text as their programs print it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/types.cuh>

namespace lw::formats {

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

}  // namespace lw::formats
