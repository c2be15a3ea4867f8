// numpy's .npy format, versions 1 to 3.
#include <fmt/core.h>
#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include <lanewise/arrays/array.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/text.hpp>

namespace lw::arrays {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

[[noreturn]] void damaged() { throw BadInput("its .npy header is damaged; save it again with numpy.save."); }

std::uint64_t integer(std::string_view bytes, bool big_endian) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

/// What follows `key` and its colon in the header, which is a Python dictionary.
std::string_view field(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) damaged();
  return support::trimmed(header.substr(colon + 1));
}

std::vector<std::size_t> parse_shape(std::string_view text) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos) damaged();
  std::vector<std::size_t> shape;
  for (text.remove_prefix(1);;) {
    text.remove_prefix(text.find_first_not_of(" ,L"));
    if (text.front() == ')') return shape;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    if (error != std::errc() || shape.size() > 32) damaged();
    text.remove_prefix(end - text.data());
  }
}

struct Dtype {
  bool big_endian = false;
  char code = 'f';
  std::size_t bytes = 0;
  Type format = Type::none;

  [[nodiscard]] bool is_long_double() const { return code == 'f' && bytes > 8 && bytes == sizeof(long double); }

  [[nodiscard]] std::uint64_t item(std::string_view raw) const {
    if (!is_long_double()) return integer(raw, big_endian);
    std::string native(raw);
    if (big_endian) std::ranges::reverse(native);
    long double value = 0;
    std::memcpy(&value, native.data(), sizeof value);
    return std::bit_cast<std::uint64_t>(static_cast<double>(value));
  }
};

Dtype parse_dtype(std::string_view text) {
  if (text.starts_with('[')) throw BadInput("it holds records; save a plain array of numbers.");
  if (text.size() < 4) damaged();
  const std::string_view name = text.substr(1, text.find(text.front(), 1) - 1);
  if (name.size() < 2) damaged();
  Dtype dtype{.big_endian = name[0] == '>', .code = name[1]};
  std::from_chars(name.data() + 2, name.data() + name.size(), dtype.bytes);
  // ml_dtypes writes e5m2 as a one-byte float, and its other types as opaque items, of which only bfloat16 has two.
  if (dtype.code == 'f' && dtype.bytes == 1) dtype.format = Type::e5m2;
  if (dtype.code == 'V' && dtype.bytes == 2) dtype = {dtype.big_endian, 'f', 2, Type::bf16};
  const bool is_real = std::string_view("fiubV").find(dtype.code) != std::string_view::npos;
  if (is_real && ((std::has_single_bit(dtype.bytes) && dtype.bytes <= 8) || dtype.is_long_double())) return dtype;
  throw BadInput(
      fmt::format("its dtype {} is not a type of real numbers; convert it first, as with .astype('float32').",
                  support::excerpt(name)));
}

/// Where the item with this row-major index lies in Fortran order.
std::size_t fortran_index(const std::vector<std::size_t>& shape, std::size_t index) {
  std::size_t position = 0;
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position = position * shape[axis] + index % shape[axis];
  }
  return position;
}

std::size_t item_count(const std::vector<std::size_t>& shape, std::size_t available) {
  // Even an empty array's other axes must be of a size that its readers can count.
  std::size_t count = 1;
  for (const std::size_t size : shape) {
    count = size > support::limits::array_items / count ? support::limits::array_items + 1
                                                        : count * std::max<std::size_t>(size, 1);
  }
  const bool empty = std::ranges::count(shape, 0) != 0;
  if (count > support::limits::array_items && (empty || available > support::limits::array_items)) {
    throw BadInput(fmt::format("its shape is {}, which is past the limit of {} numbers.", shape_text(shape),
                               support::limits::array_items));
  }
  if (empty) return 0;
  if (count <= available) return count;
  throw BadInput(
      fmt::format("it is cut short: its shape is {}, but it holds {} numbers.", shape_text(shape), available));
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(magic); }

Array parse_npy(std::string_view bytes) {
  if (!is_npy(bytes) || bytes.size() < 12) damaged();
  const int version = static_cast<unsigned char>(bytes[magic.size()]);
  if (version < 1 || version > 3) throw BadInput(fmt::format("it is .npy version {}; 1 to 3 can be read.", version));
  const std::size_t header_start = version == 1 ? 10 : 12;
  const std::size_t header_size = integer(bytes.substr(8, header_start - 8), false);
  if (header_size > bytes.size() - header_start) damaged();
  const std::string_view header = bytes.substr(header_start, header_size);
  const std::string_view data = bytes.substr(header_start + header_size);

  const Dtype dtype = parse_dtype(field(header, "descr"));
  const bool fortran = field(header, "fortran_order").starts_with("True");
  Array array{.kind = dtype.code == 'f'                        ? Array::Kind::floating
                      : dtype.code == 'i' || dtype.code == 'b' ? Array::Kind::signed_integer
                                                               : Array::Kind::unsigned_integer,
              .item_bytes = static_cast<int>(std::min<std::size_t>(dtype.bytes, 8)),
              .shape = parse_shape(field(header, "shape")),
              .format = dtype.format};
  array.items.resize(item_count(array.shape, data.size() / dtype.bytes));
  for (std::size_t i = 0; i < array.items.size(); ++i) {
    array.items[i] = dtype.item(data.substr((fortran ? fortran_index(array.shape, i) : i) * dtype.bytes, dtype.bytes));
  }
  return array;
}

std::string to_npy(const Array& array) {
  std::string shape;
  for (const std::size_t size : array.shape) shape += fmt::format("{}, ", size);
  std::string header =
      fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}), }}",
                  array.format == Type::bf16 ? 'V' : "fiu"[static_cast<int>(array.kind)], array.item_bytes, shape);
  // The data starts at a multiple of 64 bytes.
  header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ') += '\n';

  std::string bytes(magic);
  const auto append = [&](std::uint64_t value, int size) {
    for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  };
  append(1, 2);
  append(header.size(), 2);
  bytes += header;
  for (const std::uint64_t item : array.items) append(item, array.item_bytes);
  return bytes;
}

}  // namespace lw::arrays
