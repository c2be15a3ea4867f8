// Structured sparsity: 2 of 4 elements, 1 of 2 for tf32, and 2 of 4 pairs for 4-bit types.
#pragma once

#include <span>
#include <vector>

#include <lanewise/reference/numbers.hpp>

namespace lw::reference {

/// The metadata entries that select the lower and the upper half of a chunk, for every type.
inline constexpr Bits lower_half = 0b0100;
inline constexpr Bits upper_half = 0b1110;

struct Compressed {
  std::vector<Bits> a;         ///< M x K/2.
  std::vector<Bits> metadata;  ///< M x (K / sparse_chunk).
};

/// Compresses an M x K matrix. The metadata is ordered, so every sparse form takes it. Throws BadInput, naming the row
/// and the columns, where a chunk has too many nonzero elements.
Compressed compress(const Form& form, std::span<const Bits> dense);

/// The M x K matrix that stored elements and their metadata stand for.
std::vector<Bits> decompress(const Form& form, std::span<const Bits> stored, std::span<const Bits> metadata);

/// The 4-bit entries whose meaning the ISA defines for `form`, in rising order.
std::vector<Bits> defined_metadata(const Form& form);

/// Those whose indices rise, which every sparse form of the same types takes.
std::vector<Bits> ordered_metadata(Form form);

/// Throws BadInput, naming the row and the chunk, for an entry that is not defined.
void require_defined_metadata(const Form& form, std::span<const Bits> metadata);

/// The column, within its chunk of `chunk` dense columns, of the chunk's stored element number `stored`.
constexpr int column_in_chunk(int chunk, Bits entry, int stored) {
  // An entry is two 2-bit indices of quarters of the chunk. A tf32 fills two quarters; a quarter holds two nibbles.
  const auto quarter = [entry](int which) { return static_cast<int>(entry >> (2 * which) & 3); };
  if (chunk == 2) return quarter(0) / 2;
  return chunk == 4 ? quarter(stored) : 2 * quarter(stored / 2) + stored % 2;
}

/// For each stored element of one row of A, the row of B that it multiplies. Dense forms ignore `metadata`.
void dense_columns(const Form& form, std::span<const Bits> metadata, int row, std::span<int> columns);

}  // namespace lw::reference
