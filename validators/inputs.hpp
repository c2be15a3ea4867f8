// Seeded inputs for multiplies. Recordings name a class and a seed, so what a class generates must never change:
// append a new class instead.
#pragma once

#include <vector>

#include <lanewise/reference/multiply.hpp>
#include <lanewise/validators/random.hpp>

namespace lw::validators {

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

reference::Matrices generate(const Form& form, InputClass inputs, Random& random);

}  // namespace lw::validators
