// How a kernel covers one problem: its grid, its split of k, and what it keeps in the workspace. It needs no GPU.
#pragma once

#include <cstddef>
#include <optional>

#include <lanewise/gemm/problem.hpp>

namespace lw::gemm {

/// A copy of an operand that the kernel cannot read where it lies.
struct Repacking {
  GlobalMatrix to;  ///< Without its address.
  bool transposes = false;
  int batches = 1;  ///< Just 1 if all batches share the operand.

  [[nodiscard]] std::size_t bytes() const { return bytes_of(to, batches); }
};

std::optional<Repacking> repacking_of(const Config& config, const Problem& problem, Operand operand);

struct Schedule {
  int tiles = 0;        ///< Cluster-sized, over all batches.
  int clusters = 0;     ///< In the main kernel's grid; 0 if it does not run.
  int whole_tiles = 0;  ///< From here on, clusters share tiles.
  int parts = 1;        ///< See `Params`.
  std::size_t partial_bytes = 0;
  int finish_blocks = 0;  ///< In the second kernel's grid; 0 if it does not run.
};

/// `resident` clusters fit on the GPU at once. Split-K fills them unless `splits` is given. Throws BadInput for more
/// tiles than a grid holds.
Schedule schedule_of(const Config& config, const Problem& problem, int resident, std::optional<int> splits = {});

}  // namespace lw::gemm
