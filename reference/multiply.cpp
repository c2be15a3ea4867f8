#include <lanewise/reference/multiply.hpp>

#include <fmt/core.h>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/form_text.hpp>
#include <lanewise/reference/fast/kernels.hpp>
#include <lanewise/reference/fast/lanes.hpp>
#include <lanewise/reference/parameters.hpp>
#include <lanewise/reference/sparsity.hpp>
#include <lanewise/reference/trace.hpp>

namespace lw::reference {

std::vector<Bits>& Matrices::operator[](Operand operand) { return detail::member_for(*this, operand); }

const std::vector<Bits>& Matrices::operator[](Operand operand) const { return detail::member_for(*this, operand); }

Extent extent(const Form& form, Operand operand) {
  if (reads_b_from_shared(form) && operand == Operand::b) return {1, form.shape.k, form.shape.n};
  const Geometry g = geometry(form, operand);
  return g.role == Role::none ? Extent{} : Extent{g.matrices, g.rows, g.cols};
}

Matrices zero_matrices(const Form& form) {
  Matrices operands;
  for (const Operand operand : input_operands) {
    const bool is_scale = is_block_scaled(form) && is_one_of(operand, Operand::scale_a, Operand::scale_b);
    const Bits fill = is_scale ? encode(form.scale, 1) : operand == Operand::metadata ? lower_half : 0;
    operands[operand].assign(extent(form, operand).size(), fill);
  }
  return operands;
}

void require_sizes(const Form& form, const Matrices& operands) {
  for (const Operand operand : input_operands) {
    const std::size_t given = operands[operand].size();
    const std::size_t wanted = extent(form, operand).size();
    if (given == wanted || (operand == Operand::c && given == 0)) continue;
    throw BadInput(
        fmt::format("operand {} of {} has {} elements, not {}.", name(operand), spelling(form), wanted, given));
  }
}

std::vector<Bits> multiply(const Form& form, const Numerics& numerics, const Matrices& operands,
                           const Immediates& immediates) {
  require_usable(form, numerics);
  require_sizes(form, operands);
  if ((immediates.negate_a || immediates.negate_b) && !can_negate(form)) {
    throw BadInput(spelling(form) + " cannot negate its operands; only a floating-point wgmma can.");
  }
  const Extent size = extent(form, Operand::d);
  std::vector<Bits> d = operands.c;
  d.resize(size.size());
  const fast::FastMultiply problem{form, numerics, operands, immediates.negate_a != immediates.negate_b, d};
  if (fast::try_multiply(problem)) return d;

  auto element = d.begin();
  for (int matrix = 0; matrix < size.matrices; ++matrix) {
    for (int row = 0; row < size.rows; ++row) {
      for (int col = 0; col < size.cols; ++col) {
        *element++ = accumulate(form, numerics, dot_product(form, operands, {row, col, matrix}, immediates));
      }
    }
  }
  return d;
}

namespace {

// Which numerics can compute a form.

/// Empty if there is no objection.
std::string objection(const Form& form, const Numerics& n) {
  if (!is_multiply(form)) return "it is not a multiply";
  if (form.shape.n % fast::width != 0 || form.shape.m % fast::width != 0 || form.shape.k > detail::most_products) {
    return "its shape is not a legal one";
  }
  if ((n.scheme == Scheme::integer) == is_float(form.d)) return "integer forms, and they alone, use the integer scheme";
  if ((n.scheme == Scheme::fma_chain) != (form.d == Type::f64)) return "f64 forms, and they alone, use fma_chain";
  if (n.block_size < 1) return "block_size is at least 1";
  if (n.scheme == Scheme::fma_blocks && form.a != Type::f16) return "fma_blocks is for f16 inputs";
  if (n.scheme != Scheme::aligned_blocks) return {};
  if (n.alignment_bits < 0 || n.alignment_bits > most_alignment_bits) {
    return fmt::format("alignment_bits is from 0 to {}", most_alignment_bits);
  }
  if (n.exponent_floor < -600 || n.exponent_floor > 300) return "exponent_floor is from -600 to 300";
  if (n.result_bits < 1 || n.result_bits > info(form.d).fraction_bits) return "result_bits must fit D's fraction";
  if (n.interleave < 0) return "interleave is not negative";
  if (n.group_size < 1 || n.block_size % n.group_size != 0) return "group_size divides block_size";
  if (n.group_size > 1 && (container_bits(form) != 4 || n.interleave != 0)) return "groups are for packed fp4 alone";
  return {};
}

}  // namespace

void require_usable(const Form& form, const Numerics& numerics) {
  if (const std::string reason = objection(form, numerics); !reason.empty()) {
    throw BadInput(fmt::format("cannot compute {} with these numerics: {}.", spelling(form), reason));
  }
}

}  // namespace lw::reference
