// A GEMM that is compiled, loaded and ready to run.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/gemm/config/memory.cuh>
#include <lanewise/gemm/config/params.cuh>
#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/gemm/dispatch/schedule.hpp>
#include <lanewise/gemm/operand_passes.hpp>
#include <lanewise/gemm/sparse.hpp>
#include <lanewise/runtime/module.hpp>

namespace lw::gemm {

/// The kernel's parameter, for launching a kernel built with nvcc. A and B are aligned, and so is D for TMA.
Params make_params(const Config& config, const GlobalMatrix& given_a, const GlobalMatrix& given_b,
                   const GlobalMatrix& d, int batches = 1);

/// One compiled kernel, loaded on a GPU. Of alpha and beta it fixes only whether they are 1 and 0. Copies are cheap.
class Kernel {
 public:
  /// Compiles it, or finds it in the cache. Throws BadInput with the rule that `config` breaks.
  Kernel(const runtime::Device& device, const Config& config, const Fusion& fusion = {});

  [[nodiscard]] const std::string& name() const;
  /// What its binary and a profiler call it.
  [[nodiscard]] const std::string& symbol() const;
  [[nodiscard]] const Config& config() const;
  [[nodiscard]] const runtime::Device& device() const;
  [[nodiscard]] std::vector<Form> atoms() const;
  [[nodiscard]] const runtime::Binary& binary() const;
  /// A sentence that says why it cannot compute `problem`, if it cannot.
  [[nodiscard]] std::optional<std::string> why_unsupported(const Problem& problem) const;

 private:
  friend class Plan;
  struct Loaded;
  std::shared_ptr<const Loaded> loaded_;
};

/// Whether an operand is too large to be worth keeping in L2, so that one pass over it may leave other data there.
bool outgrows_l2(const runtime::Device& device, std::size_t operand_bytes);

/// A GEMM that is ready to run.
///     const Plan plan(runtime::open_device(), {.m = 4096, .n = 4096, .k = 4096});
///     plan.run({a, b, d, workspace}, stream);
class Plan {
 public:
  /// Chooses a kernel, compiles it or finds it in the cache, and loads it.
  Plan(const runtime::Device& device, const Problem& problem, const Choice& choice = {});
  /// Uses a kernel that is loaded already. Throws BadInput if it does not support the problem.
  Plan(const Kernel& kernel, const Problem& problem, std::optional<int> splits = {});

  /// This plan with another alpha and beta, at the cost of a copy. Throws BadInput if its kernel does not take them.
  [[nodiscard]] Plan with_factors(double alpha, double beta) const;

  /// Only queues work, so it may be captured in a graph or called from several threads. With several GPUs, the
  /// plan's must be the thread's current one. Throws BadInput with `why_unsupported`'s sentence.
  void run(const Arguments& arguments, runtime::StreamHandle stream = nullptr) const;
  /// Names a pointer that is missing, or less aligned than the problem said.
  [[nodiscard]] std::optional<std::string> why_unsupported(const Arguments& arguments) const;

  [[nodiscard]] Problem problem() const;
  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const std::string& name() const { return kernel_.name(); }
  [[nodiscard]] const Config& config() const { return kernel_.config(); }
  [[nodiscard]] std::vector<Form> atoms() const { return kernel_.atoms(); }
  [[nodiscard]] const runtime::Binary& binary() const { return kernel_.binary(); }
  /// The main kernel's grid, block, cluster and shared memory.
  [[nodiscard]] const runtime::Launch& launch() const { return launch_; }
  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  /// Room for repacked or split copies of A and B and for partial sums, where those are needed; otherwise 0.
  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_bytes_; }
  /// Whether every run gives the same bits.
  [[nodiscard]] bool is_deterministic() const { return gemm::is_deterministic(config()); }

 private:
  Plan(const runtime::Device& device, const Selection& selection, const Problem& problem);
  void multiply(const Arguments& arguments, runtime::StreamHandle stream, const Word* lossy) const;
  /// A and B as the main kernel reads them. Queues any repacking.
  Params prepare_operands(const Arguments& arguments, runtime::StreamHandle stream, bool overlaps) const;
  [[nodiscard]] const void* input(const Arguments& arguments, std::size_t index) const;
  void describe_epilogue(Params& params, const Arguments& arguments) const;

  Kernel kernel_;
  Problem problem_;  ///< As it is multiplied.
  std::vector<Input> inputs_;
  Schedule schedule_;
  detail::Repacker repacker_;
  struct Split;
  std::shared_ptr<const Split> split_;  ///< For f32tc.
  runtime::Launch launch_;
  std::size_t workspace_bytes_ = 0;
  bool streams_ = false;
  Heads heads_;
};

}  // namespace lw::gemm
