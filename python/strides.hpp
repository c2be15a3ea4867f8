// From tensors' shapes and strides to a problem's sizes, orders and spacings.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <lanewise/gemm/config/problem.hpp>

namespace lw::python {

/// A shape of two axes or more, and its strides in elements.
using View = std::pair<std::vector<std::int64_t>, std::vector<std::int64_t>>;

/// The batch axes of the others broadcast to those of `d`, which is not empty.
struct Views {
  View a;
  View b;
  std::optional<View> c;
  View d;
};

/// Describes the views in `problem`, or names one that the kernels cannot use where it lies. The last batch axes are
/// folded into m as far as they share B, and the others become one.
std::optional<Operand> place(gemm::Problem& problem, const Views& views);

}  // namespace lw::python
