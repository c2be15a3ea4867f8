#include <lanewise/reference/sparsity.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <numeric>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/multiply.hpp>

namespace lw::reference {
namespace {

void require_size(const Form& form, const char* what, std::size_t given, int cols) {
  if (!is_sparse(form)) throw BadInput(spelling(form) + " is not a sparse form.");
  if (given == static_cast<std::size_t>(form.shape.m) * cols) return;
  throw BadInput(fmt::format("{} of {} is {}x{}, not {} elements.", what, spelling(form), form.shape.m, cols, given));
}

/// Whether `entry` stores every nonzero element of a chunk.
bool covers(const Form& form, std::span<const Bits> chunk, Bits entry) {
  const int width = sparse_chunk(form);
  unsigned stored = 0;
  for (int i = 0; i < width / 2; ++i) stored |= 1U << column_in_chunk(width, entry, i);
  for (int i = 0; i < width; ++i) {
    if ((stored >> i & 1) == 0 && decode(form.a, chunk[i]) != 0) return false;
  }
  return true;
}

const char* pattern(const Form& form) {
  if (sparse_chunk(form) == 2) return "at most 1 of every 2 may be nonzero";
  return sparse_chunk(form) == 4 ? "at most 2 of every 4 may be nonzero"
                                 : "at most 2 of every 4 neighbouring pairs may hold a nonzero";
}

}  // namespace

Compressed compress(const Form& form, std::span<const Bits> dense) {
  require_size(form, "a dense A", dense.size(), form.shape.k);
  const int width = sparse_chunk(form);
  const std::vector<Bits> entries = ordered_metadata(form);
  Compressed compressed;
  for (std::size_t start = 0; start < dense.size(); start += width) {
    const std::span<const Bits> chunk = dense.subspan(start, width);
    const auto entry = std::ranges::find_if(entries, [&](Bits candidate) { return covers(form, chunk, candidate); });
    if (entry == entries.end()) {
      const std::size_t col = start % form.shape.k;
      throw BadInput(
          fmt::format("A is not sparse in row {}, columns {} to {} (chunk {}): {}. Prune it, or use a dense form.",
                      start / form.shape.k, col, col + width - 1, col / width, pattern(form)));
    }
    compressed.metadata.push_back(*entry);
    for (int i = 0; i < width / 2; ++i) compressed.a.push_back(chunk[column_in_chunk(width, *entry, i)]);
  }
  return compressed;
}

std::vector<Bits> decompress(const Form& form, std::span<const Bits> stored, std::span<const Bits> metadata) {
  require_size(form, "the stored A", stored.size(), stored_k(form));
  require_defined_metadata(form, metadata);
  const std::size_t width = sparse_chunk(form);
  std::vector<Bits> dense(2 * stored.size());
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const std::size_t chunk = i / (width / 2);
    dense[chunk * width + column_in_chunk(sparse_chunk(form), metadata[chunk], static_cast<int>(i % (width / 2)))] =
        stored[i];
  }
  return dense;
}

std::vector<Bits> defined_metadata(const Form& form) {
  if (sparse_chunk(form) == 2) return {lower_half, upper_half};
  const bool any_order = form.family == Family::mma && form.sparsity == Sparsity::sparse;
  std::vector<Bits> entries;
  for (Bits entry = 0; entry <= low_bits(metadata_bits); ++entry) {
    const Bits first = entry & 3;
    const Bits second = entry >> 2;
    if (first < second || (any_order && first != second)) entries.push_back(entry);
  }
  return entries;
}

std::vector<Bits> ordered_metadata(Form form) {
  form.sparsity = Sparsity::ordered;
  return defined_metadata(form);
}

void require_defined_metadata(const Form& form, std::span<const Bits> metadata) {
  const int per_row = form.shape.k / sparse_chunk(form);
  require_size(form, "the metadata", metadata.size(), per_row);
  const std::vector<Bits> entries = defined_metadata(form);
  for (std::size_t i = 0; i < metadata.size(); ++i) {
    if (std::ranges::binary_search(entries, metadata[i])) continue;
    std::string choices;
    for (const Bits entry : entries) choices += fmt::format(" {:#x}", entry);
    throw BadInput(
        fmt::format("the metadata of row {}, chunk {} is {:#x}, which this form leaves undefined; use one of{}.",
                    i / per_row, i % per_row, metadata[i], choices));
  }
}

void dense_columns(const Form& form, std::span<const Bits> metadata, int row, std::span<int> columns) {
  if (!is_sparse(form)) {
    std::iota(columns.begin(), columns.begin() + form.shape.k, 0);
    return;
  }
  const int width = sparse_chunk(form);
  const int chunks = form.shape.k / width;
  auto column = columns.begin();
  for (int chunk = 0; chunk < chunks; ++chunk) {
    const Bits entry = metadata[row * chunks + chunk];
    for (int i = 0; i < width / 2; ++i) *column++ = chunk * width + column_in_chunk(width, entry, i);
  }
}

}  // namespace lw::reference
