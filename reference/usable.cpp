// Which numerics can compute a form.
#include <fmt/core.h>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/form_text.hpp>
#include <lanewise/reference/fast/lanes.hpp>
#include <lanewise/reference/parameters.hpp>
#include <lanewise/reference/schedule.hpp>

namespace lw::reference {
namespace {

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
