#include <lanewise/validators/gemm_memory.hpp>

#include <fmt/core.h>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/validators/gemm_tensors.hpp>

namespace lw::validators {

std::size_t detail::tensor_bytes(const gemm::Problem& problem) { return GemmTensors(problem, band_bytes).bytes(); }

std::size_t detail::reference_elements(const gemm::Problem& problem) {
  return size_of(GemmTensors(problem, band_bytes).d());
}

void require_room(const runtime::Device& device, const gemm::Problem& problem) {
  gemm::validate(problem);
  constexpr double gibibyte = 1 << 30;
  const double reference = sizeof(double) * static_cast<double>(detail::reference_elements(problem));
  const double needed = (static_cast<double>(detail::tensor_bytes(problem)) + reference) / gibibyte;
  const double memory = static_cast<double>(device.memory_bytes) / gibibyte;
  if (needed <= memory) return;
  throw Unavailable(
      fmt::format("Verifying {} takes {:.1f} GiB of GPU memory and the {} has {:.1f}, so try a smaller problem.",
                  gemm::describe(problem), needed, device.name, memory));
}

}  // namespace lw::validators
