#include <lanewise/validators/kernel_check/buffer_values.hpp>

#include <fmt/core.h>
#include <cmath>

#include <lanewise/formats/elements.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/numbers.hpp>

namespace lw::validators::kernel_check {

formats::ArrayFile read_for(const emulator::Buffer& buffer, const std::string& file) {
  formats::ArrayFile read =
      formats::read_array_file(file, {static_cast<std::size_t>(buffer.rows), static_cast<std::size_t>(buffer.cols)});
  const bool may_be_inexact =
      read.printed && read.array.kind == formats::Array::Kind::floating && !is_float(buffer.type.format);
  for (std::size_t i = 0; may_be_inexact && buffer.type.bits == 64 && i < read.array.items.size(); ++i) {
    if (std::abs(read.array.value(i)) <= 0x1p53) continue;
    throw Unavailable(
        fmt::format("{} has numbers that are not read exactly, such as {}; write them in hexadecimal, or as .npy.",
                    file, read.array.value(i)));
  }
  return read;
}

std::vector<std::uint64_t> elements_of(const emulator::Buffer& buffer, const formats::Array& array,
                                       const std::string& file) {
  const bool is_flat = array.shape.size() < 2 || buffer.rows == 1 || buffer.cols == 1;
  if (array.items.size() != std::size_t{1} * buffer.rows * buffer.cols ||
      (!is_flat && static_cast<int>(array.shape.back()) != buffer.cols)) {
    throw BadInput(fmt::format("{} is {}, but {} is {}x{}.", file, formats::shape_text(array.shape), buffer.name,
                               buffer.rows, buffer.cols));
  }
  const bool holds_bits = formats::holds_bit_patterns(array, buffer.type.format);
  // Integers stay integers, which a double could not carry beyond 2^53.
  const bool are_integers = array.kind != formats::Array::Kind::floating && !is_float(buffer.type.format);
  std::vector<std::uint64_t> elements;
  for (std::size_t i = 0; i < array.items.size(); ++i) {
    const std::uint64_t item = array.items[i];
    if (holds_bits && item > reference::low_bits(buffer.type.bits))
      throw BadInput(fmt::format("{} holds {:#x}, which is too wide for {}.", file, item, buffer.type.name));
    if (are_integers) {
      const bool is_signed = array.kind == formats::Array::Kind::signed_integer;
      elements.push_back(buffer.type.encode_integer(
          is_signed ? __int128_t{reference::sign_extended(item, 8 * array.item_bytes)} : item));
    } else {
      elements.push_back(holds_bits ? item : buffer.type.encode(array.value(i)));
    }
  }
  return elements;
}

std::vector<double> values_of(const emulator::Buffer& buffer) {
  std::vector<double> values(std::size_t{1} * buffer.rows * buffer.cols);
  for (int i = 0; i < std::ssize(values); ++i) values[i] = buffer.value(i / buffer.cols, i % buffer.cols);
  return values;
}

}  // namespace lw::validators::kernel_check
