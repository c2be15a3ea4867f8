#include <lanewise/validators/gemm_memory.hpp>

#include <fmt/core.h>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/validators/gemm_tensors.hpp>

namespace lw::validators {

void require_room(const runtime::Device& device, const gemm::Problem& problem) {
  gemm::validate(problem);
  constexpr double gibibyte = 1 << 30;
  const double reference = 1.0 * sizeof(double) * problem.batches * problem.m * problem.n;
  const double needed = (static_cast<double>(GemmTensors(problem, 0).bytes()) + reference) / gibibyte;
  const double memory = static_cast<double>(device.memory_bytes) / gibibyte;
  if (needed <= memory) return;
  throw Unavailable(
      fmt::format("Verifying {} takes {:.1f} GiB of GPU memory and the {} has {:.1f}, so try a smaller problem.",
                  gemm::describe(problem), needed, device.name, memory));
}

}  // namespace lw::validators
