// Copying an operand into the workspace, for a kernel that cannot read it where it lies.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <lanewise/gemm/problem.hpp>
#include <lanewise/runtime/compiler.hpp>

namespace lw::gemm {

struct Repacking {
  GlobalMatrix to;  ///< Without its address.
  bool transposes = false;
  int batches = 1;  ///< Just 1 if all batches share the operand.

  [[nodiscard]] std::size_t bytes() const { return bytes_of(to, batches); }
};

std::optional<Repacking> repacking_of(const Config& config, const Problem& problem, Operand operand);

/// The kernels that repack operands. `repack_kernel_name` picks one.
runtime::Source repack_source(Arch target);
std::string repack_kernel_name(int element_bytes);

}  // namespace lw::gemm
