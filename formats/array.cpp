#include <lanewise/formats/array.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/formats/files.hpp>
#include <lanewise/formats/limits.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/numbers.hpp>

namespace lw::formats {
namespace {

Type float_type(int bytes) { return bytes == 2 ? Type::f16 : bytes == 4 ? Type::f32 : Type::f64; }

std::string item_text(const Array& array, std::uint64_t item) {
  if (array.kind == Array::Kind::floating) return reference::decimal(float_type(array.item_bytes), item);
  if (array.kind == Array::Kind::signed_integer)
    return std::to_string(reference::sign_extended(item, 8 * array.item_bytes));
  return fmt::format("0x{:0{}x}", item, 2 * array.item_bytes);
}

}  // namespace

double Array::value(std::size_t index) const {
  if (kind == Kind::floating) return reference::decode(float_type(item_bytes), items[index]);
  if (kind == Kind::signed_integer) return static_cast<double>(reference::sign_extended(items[index], 8 * item_bytes));
  return static_cast<double>(items[index]);
}

std::string shape_text(const std::vector<std::size_t>& shape) {
  std::string text;
  for (const std::size_t size : shape) text += (text.empty() ? "" : "x") + std::to_string(size);
  return shape.size() >= 2 ? text : shape.empty() ? "a single number" : "a list of " + text;
}

Array read_array(const std::filesystem::path& path) { return read_array_file(path).array; }

ArrayFile read_array_file(const std::filesystem::path& path) {
  const std::string bytes = read_file(path, path.extension() == ".npy" ? default_size_limit : limits::text_bytes);
  try {
    if (bytes.starts_with("PK\3\4")) {
      throw BadInput(
          "it is a zip archive, as .npz, .pt and .xlsx files are; save one matrix with numpy.save, or as text.");
    }
    return is_npy(bytes) ? ArrayFile{parse_npy(bytes)} : ArrayFile{parse_array_text(bytes), true};
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("cannot read a matrix from {}: {}", path.string(), error.what()));
  }
}

void save_array(const std::filesystem::path& path, const Array& array) {
  const std::filesystem::path extension = path.extension();
  const bool as_text = extension == ".csv" || extension == ".txt";
  write_file_atomically(path, as_text ? to_array_text(array, extension == ".csv" ? "," : " ") : to_npy(array));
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

bool is_printed(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) ? !is_npy(read_file(path)) : path.extension() != ".npy";
}

}  // namespace lw::formats
