#include <lanewise/arrays/array.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include <lanewise/arrays/archives.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/text.hpp>

namespace lw::arrays {
namespace {

std::string item_text(const Array& array, std::uint64_t item) {
  if (array.kind == Array::Kind::floating) return reference::decimal(array.float_type(), item);
  if (array.kind == Array::Kind::signed_integer)
    return std::to_string(reference::sign_extended(item, 8 * array.item_bytes));
  return fmt::format("0x{:0{}x}", item, 2 * array.item_bytes);
}

/// Says what a file that is no matrix of ours is, and how to convert it.
void refuse_foreign(std::string_view bytes) {
  if (bytes.starts_with("\x80\x02") || bytes.starts_with("\x80\x04") || bytes.starts_with("\x80\x05")) {
    throw BadInput("it is a Python or PyTorch pickle; load it, and save the matrix with numpy.save.");
  }
  if (bytes.starts_with("\x1f\x8b\x08"))
    throw BadInput("it is compressed by gzip; pipe it through zcat, and give - as the file.");
  if (bytes.starts_with("MATLAB 5") || bytes.starts_with("MATLAB 7") || bytes.starts_with("\x89HDF")) {
    throw BadInput("it is a MATLAB or HDF5 file; load it with scipy or h5py, and save the matrix with numpy.save.");
  }
}

ArrayFile parse_any(std::string_view bytes, const std::string& member, const ExpectedShape& expected) {
  if (is_zip(bytes)) return {parse_npz(bytes, member)};
  if (is_safetensors(bytes)) return {parse_safetensors(bytes, member)};
  if (!member.empty()) throw BadInput("only a .npz or .safetensors file holds arrays by name; leave out the :NAME.");
  if (is_npy(bytes)) return {parse_npy(bytes)};
  refuse_foreign(bytes);
  try {
    return {parse_array_text(bytes, expected), true};
  } catch (const BadInput&) {
    if (support::is_text(bytes)) throw;
  }
  throw BadInput(
      fmt::format("it seems to be {} bytes of raw data, with no type or shape; convert it, as with numpy.save('x.npy', "
                  "numpy.fromfile(FILE, 'float32').reshape(ROWS, COLS)).",
                  bytes.size()));
}

}  // namespace

Type Array::float_type() const {
  if (format != Type::none) return format;
  return item_bytes == 2 ? Type::f16 : item_bytes == 4 ? Type::f32 : Type::f64;
}

double Array::value(std::size_t index) const {
  if (kind == Kind::floating) return reference::decode(float_type(), items[index]);
  if (kind == Kind::signed_integer) return static_cast<double>(reference::sign_extended(items[index], 8 * item_bytes));
  return static_cast<double>(items[index]);
}

std::string shape_text(const std::vector<std::size_t>& shape) {
  std::string text;
  for (const std::size_t size : shape) text += (text.empty() ? "" : "x") + std::to_string(size);
  return shape.size() >= 2 ? text : shape.empty() ? "a single number" : "a list of " + text;
}

Array read_array(const std::filesystem::path& path) { return read_array_file(path).array; }

ArrayFile read_array_file(const std::filesystem::path& path, const ExpectedShape& expected) {
  const std::size_t colon = path.native().rfind(':');
  std::error_code unreadable;
  const bool names_member = colon != std::string::npos && !std::filesystem::exists(path, unreadable) &&
                            std::filesystem::exists(path.native().substr(0, colon), unreadable);
  const std::filesystem::path file = names_member ? path.native().substr(0, colon) : path.native();
  const bool is_binary = is_one_of<std::string_view>(file.extension().native(), ".npy", ".npz", ".safetensors");
  const std::string bytes =
      support::read_file(file, is_binary ? support::default_size_limit : support::limits::text_bytes);
  try {
    return parse_any(bytes, names_member ? path.native().substr(colon + 1) : "", expected);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("cannot read a matrix from {}: {}", path.string(), error.what()));
  }
}

void save_array(const std::filesystem::path& path, const Array& array) {
  const std::filesystem::path extension = path.extension();
  const bool as_text = extension == ".csv" || extension == ".txt";
  support::write_file_atomically(path, as_text ? to_array_text(array, extension == ".csv" ? "," : " ") : to_npy(array));
}

std::string to_array_text(const Array& array, std::string_view separator) {
  const std::size_t rank = array.shape.size();
  const std::size_t cols = rank >= 1 ? array.shape[rank - 1] : 1;
  const std::size_t rows = rank >= 2 ? array.shape[rank - 2] : 1;
  std::vector<std::string> cells;
  std::size_t width = 0;
  for (const std::uint64_t item : array.items) {
    cells.push_back(item_text(array, item));
    if (separator == " ") width = std::max(width, cells.back().size());
  }
  std::string text;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i != 0 && i % (rows * cols) == 0) text += '\n';
    text += fmt::format("{:>{}}{}", cells[i], width, (i + 1) % cols == 0 ? "\n" : separator);
  }
  return text;
}

namespace {

using reference::Bits;

std::string position(const Axes& shape, std::size_t index) {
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

Array from_elements(Axes shape, std::vector<Bits> elements, Type type) {
  return {is_float(type) ? Array::Kind::floating : Array::Kind::signed_integer, bits(type) / 8, std::move(shape),
          std::move(elements)};
}

namespace {

support::Json nested(const Array& array, std::size_t axis, std::size_t& next) {
  if (axis == array.shape.size()) {
    const std::size_t index = next++;
    if (array.kind == Array::Kind::unsigned_integer) return array.items[index];
    if (array.kind == Array::Kind::signed_integer) return static_cast<std::int64_t>(array.value(index));
    return number_json(array.value(index));
  }
  support::Json list = support::Json::array();
  for (std::size_t i = 0; i < array.shape[axis]; ++i) list.push_back(nested(array, axis + 1, next));
  return list;
}

}  // namespace

support::Json number_json(double value) {
  if (std::isfinite(value)) return value;
  return std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
}

support::Json array_json(const Array& array) {
  std::size_t next = 0;
  return nested(array, 0, next);
}

double PrintedPrecision::error(double value) const {
  if (!decimals || !std::isfinite(value)) return 0;
  const double by_digits =
      value == 0 ? 0 : std::pow(10, std::floor(std::log10(std::abs(value))) + 1 - significant_digits);
  return std::max(std::pow(10, -*decimals), by_digits) / 2;
}

PrintedPrecision printed_precision(std::span<const double> values) {
  PrintedPrecision precision;
  int decimals = 0;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    const std::string text = fmt::format("{}", std::abs(value));
    std::string digits = text.substr(0, text.find('e'));
    std::erase(digits, '.');
    // The zeros that end a large number, such as a mask of -1e9, were probably never printed.
    if (std::abs(value) >= 1e6) digits.resize(std::max<std::size_t>(digits.find_last_not_of('0') + 1, 6), '0');
    const auto significant = static_cast<int>(digits.size() - digits.find_first_not_of('0'));
    precision.significant_digits = std::max(precision.significant_digits, significant);
    decimals = std::max(decimals, significant - 1 - static_cast<int>(std::floor(std::log10(std::abs(value)))));
  }
  if (decimals > 0) precision.decimals = decimals;
  return precision;
}

}  // namespace lw::arrays
