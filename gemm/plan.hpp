#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/gemm/dispatch.hpp>
#include <lanewise/runtime/module.hpp>

namespace lw::gemm {

/// A GEMM that is ready to run.
///     const Plan plan(runtime::open_device(), {.m = 4096, .n = 4096, .k = 4096});
///     plan.run({a, b, d, workspace}, stream);
class Plan {
 public:
  /// Chooses a kernel, compiles it or finds it in the cache, and loads it.
  Plan(const runtime::Device& device, const Problem& problem, const Choice& choice = {});

  /// Only queues kernels, so it may be captured in a graph or called from several threads. Throws BadInput if a
  /// pointer is missing or less aligned than the problem said.
  void run(const Arguments& arguments, runtime::StreamHandle stream = nullptr) const;

  [[nodiscard]] const std::string& name() const { return kernel_.name(); }
  [[nodiscard]] const Config& config() const { return config_; }
  /// The main kernel's grid, block, cluster and shared memory.
  [[nodiscard]] const runtime::Launch& launch() const { return launch_; }
  /// Room for aligned copies of A and B, where they need them; otherwise 0.
  [[nodiscard]] std::size_t workspace_bytes() const;
  [[nodiscard]] std::vector<Form> atoms() const;
  [[nodiscard]] const runtime::Binary& binary() const { return binary_; }

 private:
  /// The operand as the main kernel reads it. Queues its repacking into `workspace` if it needs that.
  GlobalMatrix prepare(Operand operand, const void* data, char* workspace, runtime::StreamHandle stream) const;

  Problem problem_;
  Config config_;
  runtime::Binary binary_;
  runtime::Kernel kernel_;
  std::optional<runtime::Kernel> repack_;
  runtime::Launch launch_;
};

/// The kernel's parameter, for launching a kernel built with nvcc. A and B are aligned, and so is D for TMA.
Params make_params(const Config& config, const GlobalMatrix& a, const GlobalMatrix& b, const GlobalMatrix& d);

}  // namespace lw::gemm
