// The matrices in global memory that a kernel is given.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/emulator/storage.hpp>
#include <lanewise/ptx_atoms/form.cuh>

namespace lw::emulator {

/// As a kernel sees it.
using Address = std::uint64_t;

/// One of the catalogue's types, or another integer.
struct ElementType {
  std::string name = "b8";
  int bits = 8;              ///< That an element occupies.
  Type format = Type::none;  ///< `none` for storage that may hold anything.
  bool is_signed = false;

  static std::optional<ElementType> named(std::string_view name);
  [[nodiscard]] double decode(std::uint64_t element) const;
  /// Throws BadInput for a value that the type cannot hold.
  [[nodiscard]] std::uint64_t encode(double value) const;
  /// The same for an integer type, with no rounding on the way.
  [[nodiscard]] std::uint64_t encode_integer(__int128_t value) const;
};

/// Which element of which buffer.
struct Element {
  int buffer = -1;
  int row = 0;
  int col = 0;
  bool operator==(const Element&) const = default;
  explicit operator bool() const { return buffer >= 0; }
};

struct Buffer {
  std::string name;
  ElementType type;
  int rows = 1;
  int cols = 0;  ///< 0 if the shape is unknown. Without an address, it then grows as the kernel uses it.
  Order order = Order::row;
  int pitch = 0;           ///< Elements from one line to the next.
  bool is_output = false;  ///< What it holds at first is no input, and so has no origin.
  Storage bytes;
  bool is_uncleared = false;  ///< An output that nobody promised to clear, although it starts as zeros here.
  /// If it is not empty, the numbers that the elements were rounded from, which then serve as their shadows.
  std::vector<double> unrounded;
  Address address = 0;  ///< Of a device's allocation. Any other buffer lies at `address_of` its number.

  [[nodiscard]] bool is_inferred() const { return cols == 0; }
  [[nodiscard]] bool grows() const { return is_inferred() && address == 0; }
  [[nodiscard]] bool is_padding(Element one) const { return !is_inferred() && (one.row >= rows || one.col >= cols); }
  [[nodiscard]] int lines() const { return order == Order::row ? rows : cols; }
  [[nodiscard]] int line_elements() const { return order == Order::row ? cols : rows; }
  [[nodiscard]] std::size_t size_bytes() const { return (std::size_t{1} * lines() * pitch * type.bits + 7) / 8; }
  [[nodiscard]] std::size_t index(int row, int col) const {
    return order == Order::row ? std::size_t{1} * row * pitch + col : std::size_t{1} * col * pitch + row;
  }
  /// In the padding, the row or column is beyond the matrix.
  [[nodiscard]] Element element(int buffer, std::size_t index) const;

  [[nodiscard]] std::uint64_t get(std::size_t index) const;
  void set(std::size_t index, std::uint64_t element);
  [[nodiscard]] double value(int row, int col) const { return type.decode(get(index(row, col))); }
  /// Grows to `size` bytes. New elements get small values, few of them alike, that every wider type holds exactly.
  void grow(std::size_t size);
};

/// A pointer that misses a device's allocation by less than this still names it.
inline constexpr Address stray_reach = Address{1} << 33;
/// Any other buffer starts in the middle of a range of addresses this wide, so that a stray pointer still names it.
inline constexpr int buffer_range_bits = 36;
/// Where the kernel finds buffer number `buffer`.
constexpr std::uint64_t address_of(std::size_t buffer) {
  return (2 * std::uint64_t{buffer} + 3) << (buffer_range_bits - 1);
}
/// The number of the buffer in whose range an address lies. It may be beyond the last.
constexpr std::uint64_t buffer_at(std::uint64_t address) { return (address >> buffer_range_bits) - 1; }

}  // namespace lw::emulator
