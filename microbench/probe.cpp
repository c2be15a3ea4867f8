#include <lanewise/microbench/probe.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include <lanewise/fragments/wavefronts.cuh>
#include <lanewise/validators/harness/inputs.hpp>

namespace lw::microbench {

void require_words(std::span<const Word> got, std::span<const Word> expected) {
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Word wanted = expected[i % expected.size()];
    if (got[i] != wanted) {
      throw WrongAnswer(
          fmt::format("word {} of the output is {:#010x}, and the reference gives {:#010x}", i, got[i], wanted));
    }
  }
}

ProbeResult Probe::blank_result() const {
  return {.id = id(), .group = group, .form = name, .label = label, .pair_label = pair_label, .parameters = parameters};
}

Metric cost(std::string name, std::string unit, const support::Samples& samples) {
  return {std::move(name), std::move(unit), support::median(samples), support::spread(samples)};
}

Metric gain(std::string name, std::string unit, const support::Samples& samples, std::optional<double> peak) {
  Metric metric = cost(std::move(name), std::move(unit), samples);
  metric.higher_is_better = true;
  metric.peak = peak;
  return metric;
}

void Sweep::add(int warps, int chains, support::Samples rates) {
  grid_.push_back({warps, chains, support::median(rates)});
  if (best_.empty() || support::median(rates) > support::median(best_)) best_ = std::move(rates);
}

void Sweep::report(Measurement& measurement, std::string unit, std::optional<double> peak) const {
  measurement.grid = grid_;
  measurement.metrics.push_back(gain(metric::rate, std::move(unit), best_, peak));
}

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

using reference::Bits;

reference::Matrices exact_operands(const Form& form, int seed) {
  support::Random random(seed);
  reference::Matrices operands = validators::generate(form, validators::InputClass::small_integers, random);
  if (!is_float(form.a)) return operands;
  for (const Operand operand : {Operand::a, Operand::b}) {
    const Type type = element_type(form, operand);
    const std::array units{reference::encode(type, -1), reference::encode(type, 0), reference::encode(type, 1)};
    std::ranges::generate(operands[operand], [&] { return units.at(random.below(3)); });
  }
  return operands;
}

std::vector<double> product_of(const reference::Evaluator& evaluator, reference::Matrices operands) {
  operands.c.clear();
  const std::vector<Bits> d = evaluator.multiply(operands);
  std::vector<double> values(d.size());
  std::ranges::transform(d, values.begin(),
                         [&](Bits bits) { return reference::decode(evaluator.model().form.d, bits); });
  return values;
}

void require_values(const reference::Evaluator& evaluator, std::span<const Word> got,
                    std::span<const double> expected) {
  const Form& form = evaluator.model().form;
  const std::size_t words = evaluator.placement(Operand::d).words();
  const std::vector<Bits> d = evaluator.unpack_d(got.first(words));
  for (std::size_t i = 0; i < d.size(); ++i) {
    const double value = reference::decode(form.d, d[i]);
    if (value == expected[i]) continue;
    throw WrongAnswer(fmt::format("D[{}][{}] is {}, and the reference gives {}", i / form.shape.n % form.shape.m,
                                  i % form.shape.n, value, expected[i]));
  }
  require_words(got, got.first(words));
}

}  // namespace lw::microbench
