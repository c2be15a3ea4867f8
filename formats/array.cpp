#include <lanewise/formats/array.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/formats/archives.hpp>
#include <lanewise/formats/files.hpp>
#include <lanewise/formats/limits.hpp>
#include <lanewise/formats/text.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/numbers.hpp>

namespace lw::formats {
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
    if (is_text(bytes)) throw;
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
  const bool is_binary = is_one_of<std::string>(file.extension(), ".npy", ".npz", ".safetensors");
  const std::string bytes = read_file(file, is_binary ? default_size_limit : limits::text_bytes);
  try {
    return parse_any(bytes, names_member ? path.native().substr(colon + 1) : "", expected);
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

}  // namespace lw::formats
