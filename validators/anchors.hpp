// The loads that give a multiply's rows, columns and k their numbers.
#pragma once

#include <optional>
#include <string>

#include <lanewise/validators/executor.hpp>

namespace lw::validators::detail {

/// Where one register's elements come from when an instruction other than the multiply loads it from memory.
struct Anchor {
  std::string by;
  Layout tile;  ///< Rows are lines of memory, and columns count elements along them.
};

Anchor load_anchor(Executor& executor, int element_bits, Operand operand, int& trials);

/// Empty where the executor has no such instruction for this operand.
std::optional<Anchor> find_anchor(Executor& executor, const Form& form, Operand operand, int& trials);

KernelCode f64_anchor_kernel();

}  // namespace lw::validators::detail
