#include <lanewise/emulator/buffer.hpp>

#include <fmt/core.h>
#include <cmath>
#include <cstring>

#include <lanewise/emulator/ptx/scalars.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/split_mix.cuh>
#include <lanewise/ptx_atoms/type_lookup.hpp>
#include <lanewise/reference/numbers.hpp>

namespace lw::emulator {

std::optional<ElementType> ElementType::named(std::string_view name) {
  const Type format = find_type(name);
  if (format != Type::none && !is_one_of(format, Type::b8, Type::b16)) {
    return ElementType{std::string(name), storage_bits(format), format, info(format).is_signed};
  }
  const auto scalar = scalar_named(name);
  if (!scalar || scalar->is_float() || scalar->bits < 8 || scalar->bits > 64) return std::nullopt;
  return ElementType{std::string(name), scalar->bits, Type::none, scalar->is_signed()};
}

double ElementType::decode(std::uint64_t element) const {
  if (format != Type::none) return reference::decode(format == Type::tf32 ? Type::f32 : format, element);
  if (!is_signed) return static_cast<double>(element);
  return static_cast<double>(reference::sign_extended(element, bits));
}

std::uint64_t ElementType::encode(double value) const {
  if (format != Type::none) return reference::encode(format, value);
  if (value != std::trunc(value) || std::abs(value) > 0x1p64)
    throw BadInput(fmt::format("{} cannot hold {}.", name, value));
  return encode_integer(static_cast<__int128_t>(value));
}

std::uint64_t ElementType::encode_integer(__int128_t value) const {
  const __int128_t limit = __int128_t{1} << (is_signed ? bits - 1 : bits);
  if (value >= limit || value < (is_signed ? -limit : 0))
    throw BadInput(fmt::format("{} cannot hold {}.", name, value));
  return static_cast<std::uint64_t>(value) & reference::low_bits(bits);
}

Element Buffer::element(int buffer, std::size_t index) const {
  if (is_inferred()) return {buffer, 0, static_cast<int>(index)};
  // A narrow division is several times quicker.
  const auto line = static_cast<int>(index >> 32 == 0 ? static_cast<std::uint32_t>(index) / pitch : index / pitch);
  const auto along = static_cast<int>(index - std::size_t{1} * line * pitch);
  return order == Order::row ? Element{buffer, line, along} : Element{buffer, along, line};
}

std::uint64_t Buffer::get(std::size_t index) const {
  std::uint64_t word = 0;
  std::memcpy(&word, &bytes[index * type.bits / 8], (type.bits + 7) / 8);
  return word >> (index * type.bits % 8) & reference::low_bits(type.bits);
}

void Buffer::set(std::size_t index, std::uint64_t element) {
  std::uint8_t* at = &bytes[index * type.bits / 8];
  const std::size_t shift = index * type.bits % 8;
  if (type.bits < 8) element = (*at & ~(reference::low_bits(type.bits) << shift)) | element << shift;
  std::memcpy(at, &element, (type.bits + 7) / 8);
}

void Buffer::grow(std::size_t size) {
  const std::size_t first = bytes.size() * 8 / type.bits;
  bytes.resize(size);
  // Integers of unknown purpose may be indices, for which only zero is safe.
  if (is_output || (is_inferred() && !is_float(type.format))) return;
  std::vector<std::uint64_t> choices;
  for (int i = 1; i <= (type.bits <= 8 && !is_float(type.format) ? 0 : 8); ++i) {
    const double value = is_float(type.format) ? i / 4.0 : i;
    choices.push_back(type.encode(value));
    if (type.is_signed) choices.push_back(type.encode(-value));
  }
  std::uint64_t seed = 1;
  for (const char c : name) seed = split_mix_scramble(seed + static_cast<unsigned char>(c));
  for (std::size_t i = first; i < size * 8 / type.bits; ++i) {
    const std::uint64_t random = split_mix_scramble(seed + i * split_mix_step);
    set(i, choices.empty() ? random & reference::low_bits(type.bits) : choices[random % choices.size()]);
  }
}

}  // namespace lw::emulator
