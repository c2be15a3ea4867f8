#include <lanewise/formats/elements.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>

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

InputChange::Kind kind_of_change(Type type, double given, double used) {
  using enum InputChange::Kind;
  if (std::isinf(used)) return overflowed;
  if (used == 0) return underflowed;
  if (type == Type::tf32) return truncated;
  return std::abs(given) > reference::decode(type, reference::largest(type)) ? saturated : rounded;
}

}  // namespace

int pattern_bits(const Array& array) {
  return array.hex_digits == 0 ? 8 * array.item_bytes
                               : static_cast<int>(std::bit_ceil(4U * std::max(array.hex_digits, 2)));
}

bool holds_bit_patterns(const Array& array, Type type) {
  if (array.kind != Array::Kind::unsigned_integer || !is_float(type)) return false;
  const int width = round_up(bits(type), 8);
  // Text may have leading zeros to spare, and zero is zero at any width.
  const bool fits = array.hex_digits == 0 ? pattern_bits(array) == width : pattern_bits(array) >= width;
  if (fits || std::ranges::all_of(array.items, [](Bits item) { return item == 0; })) return true;
  throw BadInput(fmt::format(
      "its items are {}-bit patterns, but {} has {} bits; give {}, or give values in a floating-point type.",
      pattern_bits(array), name(type), width,
      array.hex_digits == 0 ? fmt::format("its bits as uint{}", width) : fmt::format("all {} digits", width / 4)));
}

const char* name(InputChange::Kind kind) {
  constexpr std::array names{"saturated", "overflowed", "underflowed", "rounded", "truncated"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string change_text(const InputChange& change) {
  constexpr std::array hows{"were beyond the range of {}, and became its largest value",
                            "were beyond the range of {}, and became infinite",
                            "were too small for {}, and became zero", "were rounded to the nearest {}",
                            "were truncated to {}, as the instruction does"};
  return fmt::format("{} of {} values {}; at {}, {} became {}.", change.count, change.total,
                     fmt::format(fmt::runtime(hows.at(static_cast<std::size_t>(change.kind))), name(change.type)),
                     change.where, change.given, change.used);
}

std::vector<InputChange> changes_of(const Array& array, Type type, const std::vector<Bits>& elements) {
  if (!is_float(type)) return {};
  // Of bit patterns, only a tf32's are not used whole.
  const bool patterns = holds_bit_patterns(array, type);
  if (patterns && type != Type::tf32) return {};
  std::map<InputChange::Kind, InputChange> changes;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const double given = patterns ? reference::decode(Type::f32, array.items[i]) : array.value(i);
    const double used = reference::decode(type, elements[i]);
    if (given == used || std::isnan(given)) continue;
    const InputChange::Kind kind = kind_of_change(type, given, used);
    InputChange& change = changes[kind];
    if (change.count == 0 || std::abs(used / given - 1) > std::abs(change.used / change.given - 1)) {
      change = {kind, type, change.count, elements.size(), position(array.shape, i), given, used};
    }
    ++change.count;
  }
  std::vector<InputChange> in_order;
  for (const auto& [kind, change] : changes) in_order.push_back(change);
  return in_order;
}

std::vector<Bits> to_elements(const Array& array, Type type) {
  const bool patterns = holds_bit_patterns(array, type);
  return converted(array, [&](std::size_t i) {
    if (type == Type::none) return whole_number(array, i, metadata_bits);
    if (!patterns) return reference::encode(type == Type::tf32 ? Type::f32 : type, array.value(i));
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
