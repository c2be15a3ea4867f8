// Internal to this layer: operands whose product can be accumulated many times over without rounding.
#pragma once

#include <span>
#include <vector>

#include <lanewise/reference/evaluator.hpp>

namespace lw::microbench {

/// Seeded whole numbers. Floating-point A and B hold only -1, 0 and 1.
reference::Matrices exact_operands(const Form& form, int seed = 1);

/// The values of A x B by the reference, without C.
std::vector<double> product_of(const reference::Evaluator& evaluator, reference::Matrices operands);

/// Throws WrongAnswer unless `got` is one or more images of D that hold `expected`.
void require_values(const reference::Evaluator& evaluator, std::span<const Word> got, std::span<const double> expected);

}  // namespace lw::microbench
