// How a kernel covers one problem: its grid, its split of k, and what it keeps in the workspace. It needs no GPU.
#pragma once

#include <cstddef>
#include <optional>

#include <lanewise/gemm/problem.hpp>
#include <lanewise/gemm/repacking.hpp>

namespace lw::gemm {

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
