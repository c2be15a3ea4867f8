#include <lanewise/microbench/peaks.hpp>

#include <algorithm>
#include <array>
#include <string_view>

#include <lanewise/fragments/wavefronts.cuh>

namespace lw::microbench {

// From NVIDIA's V100, A100 and H100 whitepapers. A rate belongs to a product: the H20 has a quarter of the H100's, and
// the H800 a fraction of its f64 rate.
std::optional<double> peak_multiply_adds(const Form& form, const runtime::Device& device) {
  struct Product {
    int sm;
    std::string_view name;
    double f16;
  };
  constexpr std::array<Product, 6> products{{{70, "V100", 512},
                                             {80, "A100", 1024},
                                             {80, "A800", 1024},
                                             {90, "H100", 2048},
                                             {90, "H200", 2048},
                                             {90, "H800", 2048}}};
  const auto* product = std::ranges::find_if(products, [&](const Product& known) {
    return known.sm == device.arch.sm && device.name.find(known.name) != std::string::npos;
  });
  if (product == products.end() || (product->sm == 90 && is_int4(form.a))) return std::nullopt;
  if (form.a == Type::f64) return product->name == "H800" ? std::nullopt : std::optional(product->f16 / 16);
  return product->f16 * 16 / bits(form.a) * (is_sparse(form) ? 2 : 1);
}

std::optional<double> dram_peak(const runtime::Device& device) {
  // What Jetson's driver calls the memory clock is neither of the two below.
  if (is_one_of(device.arch.sm, 72, 87, 101, 110)) return std::nullopt;
  // GB10 reports transfers a second, and others a clock with two transfers in each cycle.
  const int transfers = device.arch.sm == 121 ? 1 : 2;
  const double peak = 1e-3 * transfers * device.memory_clock_mhz * device.memory_bus_bits / 8;
  return peak > 0 ? std::optional(peak) : std::nullopt;
}

// NVIDIA's GA102 whitepaper gives Turing's.
double shared_peak(Arch arch) { return (arch.sm == 75 ? 0.5 : 1) * wavefront_bytes; }

}  // namespace lw::microbench
