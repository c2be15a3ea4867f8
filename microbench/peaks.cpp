#include <lanewise/microbench/peaks.hpp>

namespace lw::microbench {

// From NVIDIA's V100, A100 and H100 whitepapers. Other architectures' rates depend on the product.
std::optional<double> peak_multiply_adds(const Form& form, Arch arch) {
  if (!is_one_of(arch.sm, 70, 80, 90) || (arch.sm == 90 && is_int4(form.a))) return std::nullopt;
  const double f16 = arch.sm == 70 ? 512 : arch.sm == 80 ? 1024 : 2048;
  if (form.a == Type::f64) return f16 / 16;
  return f16 * 16 / bits(form.a) * (is_sparse(form) ? 2 : 1);
}

std::optional<double> dram_peak(const runtime::Device& device) {
  const double peak = 2e-3 * device.memory_clock_mhz * device.memory_bus_bits / 8;
  return peak > 0 ? std::optional(peak) : std::nullopt;
}

}  // namespace lw::microbench
