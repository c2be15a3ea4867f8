// Probes that tie registers to known places in memory.
#pragma once

#include <bit>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/validators/discovery/layouts.hpp>
#include <lanewise/validators/discovery/places.hpp>
#include <lanewise/validators/harness/executor.hpp>

namespace lw::validators::detail {

/// Where one register's elements come from when an instruction other than the multiply loads it from memory.
struct Anchor {
  std::string by;
  Layout tile;  ///< Rows are lines of memory, and columns count elements along them.
};

/// Empty where the executor has no such instruction for this operand.
std::optional<Anchor> find_anchor(Executor& executor, const Form& form, Operand operand, int& trials);

KernelCode f64_anchor_kernel();

inline constexpr int row_bits = chunk_bytes * 8;

/// For each place, the line of memory that its element starts in, and its position along that line.
std::vector<Coord> in_memory(const Places& places, std::span<const int> sources, int line_bits, int element_bits);

/// How many binary digits the numbers below `count` have.
constexpr int digits(int count) { return static_cast<int>(std::bit_width(static_cast<unsigned>(count - 1))); }

constexpr bool has_digit(int number, int digit) { return (number >> digit & 1) != 0; }

// Each fills in the finding's layouts, anchors and trials. They throw NoLayout, and whatever the executor throws.

void probe_matrix_move(Executor& executor, const Form& form, LayoutFinding& finding);

/// `names` decides only among numberings that neither the probes nor an anchor can tell apart.
void probe_multiply(Executor& executor, const Form& form, const FormLayouts& names, LayoutFinding& finding);

/// The metadata and the scale factors under `immediates`, given the layouts of A, B and D.
FormLayouts probe_side_operands(Executor& executor, const Form& form, const Immediates& immediates, FormLayouts layouts,
                                int& trials);

}  // namespace lw::validators::detail
