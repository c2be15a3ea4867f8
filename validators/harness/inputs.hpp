// Seeded inputs, in classes that stress different parts of the arithmetic.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include <lanewise/reference/multiply.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/support/random.hpp>

namespace lw::validators {

// Seeded inputs for multiplies. Recordings name a class and a seed, so what a class generates must never change:
// append a new class instead.

enum class InputClass : unsigned char {
  small_integers,  ///< Every sum is exact, so no choice of rounding matters.
  one_hot,
  normal,
  wide_exponents,
  cancellation,
  ties,
  subnormals,
  signed_zeros,
  nan_and_infinity,
  overflow,
  random_bits,
  end,  ///< No class: new ones go just above it.
};
inline constexpr int input_class_count = static_cast<int>(InputClass::end);

const char* name(InputClass inputs);

/// The classes that mean something for `form`. What only moves data gets random bits.
std::vector<InputClass> input_classes(const Form& form);

/// The class whose values are those of everyday use.
constexpr InputClass ordinary_inputs(const Form& form) {
  return is_float(form.a) ? InputClass::normal : InputClass::random_bits;
}

reference::Matrices generate(const Form& form, InputClass inputs, support::Random& random);

}  // namespace lw::validators

namespace lw::validators::detail {

using reference::Bits;

class Draw {
 public:
  Draw(Type type, support::Random& random)
      : random_(&random),
        type_(type),
        fraction_bits_(info(type).fraction_bits + reference::ignored_bits(type)),
        all_bits_(reference::low_bits(bits(type))),
        sign_(reference::sign_bit(type)),
        largest_(reference::largest(type)),
        least_(is_float(type) ? reference::least_exponent(type) : 0),
        greatest_(is_float(type) ? reference::greatest_exponent(type) : 0) {}

  [[nodiscard]] int least() const { return least_; }
  [[nodiscard]] int greatest() const { return greatest_; }
  [[nodiscard]] Bits negated(Bits value) const { return is_float(type_) ? value ^ sign_ : -value & all_bits_; }

  Bits any() { return random_->next() & all_bits_; }
  Bits zero() { return random_->next() & sign_; }

  /// A random sign and fraction. Exponents below the type's range give subnormals, and above it, its top binade.
  Bits at(int exponent) { return compose(random_->next(), exponent, ~Bits{0}); }

  /// Like `at`, with only the first `kept` bits of the fraction random, and the rest zero.
  Bits coarse(int exponent, int kept) {
    return compose(random_->next(), exponent, ~reference::low_bits(std::max(0, fraction_bits_ - kept)));
  }

  /// Bell-shaped around zero, of order 2^`scale`: each binade below that is half as likely as the one above.
  Bits bell(int scale = 0) {
    const std::uint64_t word = random_->next();
    const int exponent = (word & 0x1f) == 0 ? 1 : (word & 0x60) == 0 ? 0 : -1 - std::countr_one(word >> 7 & 0xffff);
    return at(scale + exponent);
  }

  /// A whole number of at most this magnitude.
  Bits whole(int most) {
    if (type_ == Type::b1) return any();
    const int value = random_->between(sign_ != 0 ? -most : 0, most);
    if (!is_float(type_)) return static_cast<Bits>(value) & all_bits_;
    if (value == 0) return 0;
    const auto magnitude = static_cast<Bits>(value < 0 ? -value : value);
    const int exponent = static_cast<int>(std::bit_width(magnitude)) - 1;
    return (value < 0 ? sign_ : 0) | encoded(exponent, magnitude << fraction_bits_ >> exponent);
  }

  /// An infinity, or a NaN with any payload, as far as the type has them.
  Bits special() {
    const Bits sign = zero();
    if (!reference::has_infinity(type_)) return sign | reference::canonical_nan(type_);
    const Bits payload = random_->one_in(2) ? 0 : random_->next() >> random_->below(64);
    return sign | reference::infinity(type_) | (payload & reference::low_bits(fraction_bits_));
  }

  /// Within `slack` of an integer type's largest value, or of its smallest.
  Bits extreme(bool high, int slack) {
    const auto step = static_cast<Bits>(random_->below(slack + 1));
    return (high ? largest_ - step : sign_ + step) & all_bits_;
  }

 private:
  [[nodiscard]] Bits encoded(int exponent, Bits significand) const {
    if (exponent < least_) return least_ - exponent > fraction_bits_ ? 1 : significand >> (least_ - exponent);
    return (static_cast<Bits>(exponent - least_) << fraction_bits_) + significand;
  }

  [[nodiscard]] Bits compose(std::uint64_t word, int exponent, Bits fraction_mask) const {
    const Bits significand = Bits{1} << fraction_bits_ | (word & fraction_mask & reference::low_bits(fraction_bits_));
    return (word >> 63 != 0 ? sign_ : 0) | std::min(largest_, encoded(std::min(exponent, greatest_), significand));
  }

  support::Random* random_;
  Type type_;
  int fraction_bits_;
  Bits all_bits_;
  Bits sign_;
  Bits largest_;
  int least_;
  int greatest_;
};

}  // namespace lw::validators::detail
