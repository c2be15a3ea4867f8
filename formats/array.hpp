// Matrices as users keep them: .npy files, and text as C, numpy or PyTorch print it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace lw::formats {

/// Numbers of one dtype, in row-major order.
struct Array {
  enum class Kind : unsigned char { floating, signed_integer, unsigned_integer };

  Kind kind = Kind::floating;
  int item_bytes = 8;
  std::vector<std::size_t> shape;
  std::vector<std::uint64_t> items;  ///< Each one's bits, in the low `item_bytes` bytes.

  bool operator==(const Array&) const = default;
  [[nodiscard]] double value(std::size_t index) const;
};

/// "16x8".
std::string shape_text(const std::vector<std::size_t>& shape);

/// Either format, told apart by content. Throws BadInput, naming the file and the cause.
Array read_array(const std::filesystem::path& path);

struct ArrayFile {
  Array array;
  bool printed = false;  ///< It was text, whose values may have been rounded.
};

/// The same, for readers to whom the format matters.
ArrayFile read_array_file(const std::filesystem::path& path);

/// As text if `path` ends in .csv or .txt, and otherwise as .npy.
void save_array(const std::filesystem::path& path, const Array& array);

bool is_npy(std::string_view bytes);

/// Any real dtype, byte order and memory order. Booleans become signed integers, and the opaque items that numpy
/// writes for bfloat16 and fp8 become unsigned ones.
Array parse_npy(std::string_view bytes);
std::string to_npy(const Array& array);

/// Brackets give the shape where there are any; otherwise each line is a row. Titles, headers and comments are skipped.
/// The array is unsigned if it is written in hexadecimal, signed if it has only whole numbers, and otherwise floating.
Array parse_array_text(std::string_view bytes);

/// A line for each row and a blank line between matrices. Unsigned integers are written in hexadecimal.
std::string to_array_text(const Array& array, std::string_view separator = " ");

/// Whether the matrix at `path` was printed, and so may have been rounded. A pipe cannot be read twice, so there its
/// name decides; `read_array_file` knows for certain.
bool is_printed(const std::filesystem::path& path);

}  // namespace lw::formats
