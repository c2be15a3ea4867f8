#include <lanewise/formats/elements.hpp>

#include <fmt/core.h>
#include <cmath>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats {
namespace {

using reference::Bits;
using Shape = std::vector<std::size_t>;

std::string position(const Shape& shape, std::size_t index) {
  std::string text;
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    text.insert(0, fmt::format("[{}]", index % shape[axis]));
  }
  return text;
}

template <class Convert>
std::vector<Bits> converted(const Array& array, Convert convert) {
  std::vector<Bits> elements(array.items.size());
  std::size_t i = 0;
  try {
    for (; i < elements.size(); ++i) elements[i] = convert(i);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("at {}, {}", position(array.shape, i), error.what()));
  }
  return elements;
}

Bits whole_number(const Array& array, std::size_t index, int width) {
  const double value = array.value(index);
  if (value >= 0 && value < std::ldexp(1, width) && value == std::trunc(value)) return static_cast<Bits>(value);
  throw BadInput(fmt::format("{} is not a pattern of {} bits.", value, width));
}

}  // namespace

std::vector<Bits> to_elements(const Array& array, Type type) {
  return converted(array, [&](std::size_t i) {
    if (type == Type::none) return whole_number(array, i, metadata_bits);
    if (!holds_bit_patterns(array, type)) return reference::encode(type, array.value(i));
    if (array.items[i] <= reference::low_bits(bits(type))) return array.items[i];
    throw BadInput(fmt::format("{:#x} is too wide for a bit pattern of {}; for values, use a signed or floating dtype.",
                               array.items[i], name(type)));
  });
}

std::optional<std::vector<Bits>> to_registers(const Array& array, int width) {
  const bool is_raw = array.item_bytes * 8 == width;
  if (width == 64 ? !is_raw || array.kind == Array::Kind::signed_integer
                  : !is_raw && (array.kind == Array::Kind::floating || array.item_bytes < 4)) {
    return std::nullopt;
  }
  return is_raw ? array.items : converted(array, [&](std::size_t i) { return whole_number(array, i, width); });
}

Array from_elements(Shape shape, std::vector<Bits> elements, Type type) {
  return {is_float(type) ? Array::Kind::floating : Array::Kind::signed_integer, bits(type) / 8, std::move(shape),
          std::move(elements)};
}

}  // namespace lw::formats
