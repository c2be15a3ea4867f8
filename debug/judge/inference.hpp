// Finding the matrix product that a launch computes, from the products that reach its results.
#pragma once

#include <lanewise/debug/judge/product.hpp>

namespace lw::debug {

struct Inference {
  Product product;
  /// False if the results that depart from it may do so on purpose, as with a packed layout or gathered rows.
  bool is_certain = true;
  std::vector<std::string> caveats;
  /// A larger product that the buffers hold, if nothing shows which of the two is meant.
  std::optional<Product> larger;
};

/// Of the results in one buffer. Unset if they are no sums of products of two matrices.
std::optional<Inference> infer_product(const emulator::Program& program, const emulator::Run& run, int buffer,
                                       const Intent& intent);

}  // namespace lw::debug
