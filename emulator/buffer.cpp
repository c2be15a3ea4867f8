#include <lanewise/emulator/buffer.hpp>

#include <fmt/core.h>
#include <bit>
#include <cmath>
#include <cstring>

#include <lanewise/emulator/ptx/qualifiers.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/numbers.hpp>

namespace lw::emulator {
namespace {

std::uint64_t scrambled(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace

std::optional<ElementType> ElementType::named(std::string_view name) {
  const Type format = type_named(name);
  if (format != Type::none && !is_one_of(format, Type::b8, Type::b16)) {
    const int width = static_cast<int>(std::bit_ceil(static_cast<unsigned>(lw::bits(format))));
    return ElementType{std::string(name), width, format, info(format).is_signed};
  }
  const auto scalar = scalar_named(name);
  if (!scalar || scalar->is_float() || scalar->bits < 8 || scalar->bits > 64) return std::nullopt;
  return ElementType{std::string(name), scalar->bits, Type::none, scalar->is_signed()};
}

double ElementType::decode(std::uint64_t element) const {
  if (format != Type::none) return reference::decode(format == Type::tf32 ? Type::f32 : format, element);
  if (!is_signed) return static_cast<double>(element);
  return static_cast<double>(static_cast<std::int64_t>(element << (64 - bits)) >> (64 - bits));
}

std::uint64_t ElementType::encode(double value) const {
  if (format != Type::none) return reference::encode(format, value);
  const double limit = std::ldexp(1.0, is_signed ? bits - 1 : bits);
  if (value != std::trunc(value) || value >= limit || value < (is_signed ? -limit : 0)) {
    throw BadInput(fmt::format("{} cannot hold {}.", name, value));
  }
  const auto magnitude = static_cast<std::uint64_t>(std::abs(value));
  return (value < 0 ? 0 - magnitude : magnitude) & reference::low_bits(bits);
}

Element Buffer::element(int buffer, std::size_t index) const {
  if (is_inferred()) return {buffer, 0, static_cast<int>(index)};
  const auto line = static_cast<int>(static_cast<std::uint32_t>(index) / pitch);
  const auto along = static_cast<int>(static_cast<std::uint32_t>(index) % pitch);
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
  for (const char c : name) seed = scrambled(seed + static_cast<unsigned char>(c));
  for (std::size_t i = first; i < size * 8 / type.bits; ++i) {
    const std::uint64_t random = scrambled(seed + i * 0x9e3779b97f4a7c15);
    set(i, choices.empty() ? random & reference::low_bits(type.bits) : choices[random % choices.size()]);
  }
}

}  // namespace lw::emulator
