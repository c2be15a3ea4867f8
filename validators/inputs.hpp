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
};
inline constexpr int input_class_count = static_cast<int>(InputClass::random_bits) + 1;

const char* name(InputClass inputs);

/// The classes that mean something for `form`. What only moves data gets random bits.
std::vector<InputClass> input_classes(const Form& form);

reference::Matrices generate(const Form& form, InputClass inputs, Random& random);

}  // namespace lw::validators
