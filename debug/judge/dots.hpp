// A launch's results as dot products of offsets in flat buffers, before any shape is known.
#pragma once

#include <lanewise/debug/judge/terms.hpp>

namespace lw::debug::detail {

/// One result. Offsets are in elements, and a pair is in the order of the flat product's A and B.
struct Dot {
  using Pair = std::array<std::int64_t, 2>;
  std::int64_t place = 0;
  std::vector<Pair> terms;
  Pair least{};
  std::vector<std::int64_t> addends;  ///< The distinct ones. -1 for one that is not of the flat product's C.
  bool is_scaled = false;
};

class Dots {
 public:
  /// Unset if no result that it tries holds a product of two inputs.
  static std::optional<Product> flat_product(const emulator::Program& program, const emulator::Run& run, int buffer);

  Dots(const emulator::Program& program, const emulator::Run& run, const Product& flat);

  /// How many elements were stored.
  [[nodiscard]] std::int64_t size() const { return ends_.empty() ? 0 : ends_.back(); }
  /// The stored elements, as first and last offsets of each run of them.
  [[nodiscard]] const std::vector<Dot::Pair>& runs() const { return runs_; }
  /// The result that is stored `number`-th in memory. Unset unless it is a sound sum of products.
  std::optional<Dot> operator[](std::int64_t number);
  /// The first, the last and others at random. Empty if most of them are other things.
  std::vector<Dot> sample();
  /// Fills in the scales that most of `dots` agree on.
  void fit_scales(std::span<const Dot> dots, Product& product);

 private:
  DeclaredProduct flat_;
  std::vector<Dot::Pair> runs_;
  std::vector<std::int64_t> ends_;  ///< How many elements lie in each run and those before it.
  int faulty_ = 0;
};

}  // namespace lw::debug::detail
