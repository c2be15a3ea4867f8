// The passes that make A and B readable before the main kernel runs: repacking, and f32tc's split.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include <lanewise/gemm/dispatch/schedule.hpp>
#include <lanewise/runtime/module.hpp>

namespace lw::gemm::detail {

/// Gives a kernel by its source and name, and keeps it loaded.
using LoadKernel = std::function<runtime::Kernel(const runtime::Source&, const std::string&)>;

/// Each tensor of A, and of B, as a kernel reads it.
using FactorTensors = std::array<std::array<GlobalMatrix, most_combined>, 2>;

/// Copies the operands that a kernel cannot read where they lie.
class Repacker {
 public:
  Repacker() = default;
  Repacker(const Config& config, const Problem& problem, Arch target, const LoadKernel& load);

  [[nodiscard]] bool launches() const { return kernel_.has_value(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Queues any copies into `room`.
  FactorTensors run(const Problem& problem, const Arguments& arguments, char* room, runtime::StreamHandle stream,
                    bool overlaps) const;

 private:
  std::array<std::optional<Repacking>, 2> repackings_;
  std::optional<runtime::Kernel> kernel_;
  std::size_t bytes_ = 0;
};

/// Turns the operands of an f32tc problem into those of `as_multiplied(problem)`.
class Splitter {
 public:
  Splitter(const Problem& problem, Arch target, const LoadKernel& load);

  [[nodiscard]] std::size_t bytes() const { return starts_.back() + transposer_.bytes(); }
  /// Queues the split into `room`, whose first word becomes nonzero if it would lose bits.
  Arguments run(Arguments arguments, char* room, runtime::StreamHandle stream, bool can_overlap) const;

 private:
  Problem given_;
  Problem halves_;
  Repacker transposer_;
  runtime::Kernel kernel_;
  std::array<std::size_t, 5> starts_{};  ///< Of A's scales and halves, of B's, and of any transposed copies.
};

}  // namespace lw::gemm::detail
