#pragma once

#include <random>

#include <lanewise/reference/multiply.hpp>
#include <lanewise/reference/sparsity.hpp>

namespace lw::testing {

/// Seeded operands that dwell on the edges of their formats.
class RandomOperands {
 public:
  enum class Style { ordinary, tiny, huge, few_bits, mostly_zero, any_bits };
  static constexpr Style styles[] = {Style::ordinary, Style::tiny,        Style::huge,
                                     Style::few_bits, Style::mostly_zero, Style::any_bits};

  reference::Matrices draw(const Form& form, Style style) {
    reference::Matrices operands = reference::zero_matrices(form);
    for (const Operand operand : reference::input_operands) {
      // Tiny products come from a tiny A, and half the time from a tiny B too.
      const bool plain = operand == Operand::b && is_one_of(style, Style::tiny, Style::huge) && random_() % 2 == 0;
      if (operand == Operand::metadata || (operand == Operand::c && random_() % 4 == 0)) continue;
      for (reference::Bits& bits : operands[operand]) {
        bits = element(element_type(form, operand), plain ? Style::ordinary : style);
      }
    }
    if (is_sparse(form)) {
      const std::vector<reference::Bits> entries = reference::defined_metadata(form);
      for (reference::Bits& entry : operands.metadata) entry = entries[random_() % entries.size()];
    }
    return operands;
  }

 private:
  reference::Bits element(Type type, Style style) {
    using reference::low_bits;
    const reference::Bits noise = random_() & low_bits(bits(type));
    const reference::Bits sign = noise & reference::sign_bit(type);
    if (style == Style::mostly_zero && random_() % 8 != 0) return is_float(type) ? sign : 0;
    if (type == Type::s32 && style == Style::huge) return 0x8000'0000 + noise % 512 - 256;
    if (!is_float(type) || is_one_of(style, Style::any_bits, Style::mostly_zero)) return noise;

    const int shift = info(type).fraction_bits + reference::ignored_bits(type);
    const int bias = reference::exponent_bias(type);
    const int spread = static_cast<int>(random_() % (style == Style::few_bits ? 14 : 3));
    const int field = style == Style::tiny ? spread : std::max(0, (style == Style::huge ? 2 * bias : bias) - spread);
    const reference::Bits fraction = noise & low_bits(shift) & ~(style == Style::few_bits ? low_bits(shift) >> 1 : 0);
    return sign | static_cast<reference::Bits>(field) << shift | fraction;
  }

  std::mt19937_64 random_{1};  // NOLINT(*-random-generator-seed)
};

}  // namespace lw::testing
