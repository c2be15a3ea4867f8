// Eight neighbouring elements of a row at once, which every multiply's N is a multiple of.
#pragma once

#include <cstdint>
#include <cstring>

#include <lanewise/reference/numbers.hpp>

// Vectors cross no call: the functions that take them are inlined into each clone of their caller.
#pragma GCC diagnostic ignored "-Wpsabi"
#define LW_INLINE inline __attribute__((always_inline))
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define LW_CLONED(feature) __attribute__((target_clones(feature, "default")))
#else
#define LW_CLONED(feature) __attribute__((noinline))
#endif

namespace lw::reference::fast {

inline constexpr int width = 8;

using Ints = std::int32_t __attribute__((vector_size(4 * width)));
using Words = std::uint32_t __attribute__((vector_size(4 * width)));
using Floats = float __attribute__((vector_size(4 * width)));
using Doubles = double __attribute__((vector_size(8 * width)));
using Longs = Bits __attribute__((vector_size(8 * width)));

template <class Vector, class Element>
LW_INLINE Vector load(const Element* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector, class Element>
LW_INLINE void store(Element* to, const Vector& vector) {
  std::memcpy(to, &vector, sizeof vector);
}

template <class To, class From>
LW_INLINE To convert(const From& from) {
  return __builtin_convertvector(from, To);
}

template <class To, class From>
LW_INLINE To reinterpret(const From& from) {
  return __builtin_bit_cast(To, from);
}

LW_INLINE Words load_bits(const Bits* from) { return convert<Words>(load<Longs>(from)); }
LW_INLINE void store_bits(Bits* to, const Words& words) { store(to, convert<Longs>(words)); }

LW_INLINE Ints all(int value) { return Ints{} + value; }
LW_INLINE Words all_words(Bits value) { return Words{} + static_cast<Word>(value); }
LW_INLINE Ints max(const Ints& x, const Ints& y) { return x > y ? x : y; }

LW_INLINE Floats float_power_of_two(const Ints& exponent) {
  return reinterpret<Floats>(reinterpret<Words>(exponent + 127) << 23);
}

LW_INLINE Doubles power_of_two(const Ints& exponent) {
  return reinterpret<Doubles>(convert<Longs>(reinterpret<Words>(exponent + 1023)) << 52);
}

/// So low that a product with a zero never sets a block's exponent.
inline constexpr int zero_exponent = -1000;

/// significand x 2^exponent. The significand is signed and below 2, or is itself infinite or NaN.
struct Numbers {
  Floats significand;
  Ints exponent;

  [[nodiscard]] LW_INLINE Doubles value() const { return convert<Doubles>(significand) * power_of_two(exponent); }
};

/// A floating-point type of at most 32 bits.
class Format {
 public:
  explicit Format(Type type)
      : sign_position_(bits(type) - 1),
        field_shift_(info(type).fraction_bits + ignored_bits(type)),
        bias_(exponent_bias(type)),
        magnitude_mask_(static_cast<Word>(canonical_nan(type) & ~low_bits(ignored_bits(type)))),
        largest_(static_cast<int>(largest(type))),
        infinity_(has_infinity(type) ? static_cast<int>(infinity(type)) : -1) {}

  [[nodiscard]] LW_INLINE Numbers decode(const Words& bits) const {
    const auto magnitude = reinterpret<Ints>(bits & magnitude_mask_);
    const Ints field = max(magnitude >> field_shift_, all(1));
    const Ints units = magnitude - ((field - 1) << field_shift_);
    const auto finite = reinterpret<Words>(convert<Floats>(units) * float_power_of_two(all(-field_shift_)));
    const Words special = magnitude == infinity_ ? all_words(float_infinity) : all_words(float_infinity | 1U << 22);
    const Words sign = bits >> sign_position_ << 31;
    return {reinterpret<Floats>((magnitude > largest_ ? special : finite) | sign),
            magnitude == 0 ? all(zero_exponent) : field - bias_};
  }

  /// The magnitude of a finite `sum` x 2^`unit`, rounded to `fraction_bits`. It overflows to infinity.
  [[nodiscard]] LW_INLINE Words magnitude(const Doubles& sum, const Ints& unit, bool nearest, int fraction_bits) const {
    const Longs sum_bits = reinterpret<Longs>(sum) << 1 >> 1;
    const Ints exponent = max(convert<Ints>(sum_bits >> 52) - 1023 + unit, all(1 - bias_));
    Doubles units = reinterpret<Doubles>(sum_bits) * power_of_two(unit - exponent + fraction_bits);
    if (nearest) units = (units + 0x1p52) - 0x1p52;
    // The leading one, and any carry out of the fraction, add to the exponent's field.
    const Words result = (reinterpret<Words>(exponent + bias_ - 1) << field_shift_) +
                         (reinterpret<Words>(convert<Ints>(units)) << (field_shift_ - fraction_bits));
    return exponent > bias_ ? all_words(infinity_) : result;
  }

  [[nodiscard]] LW_INLINE Words sign(const Floats& value) const {
    return reinterpret<Words>(value) >> 31 << sign_position_;
  }

  /// `finite`, but for the lanes where `probe` is infinite or NaN.
  [[nodiscard]] LW_INLINE Words or_special(const Words& finite, const Floats& probe, Bits nan) const {
    const auto magnitude = reinterpret<Ints>(reinterpret<Words>(probe) << 1 >> 1);
    const Words special = magnitude == float_infinity ? sign(probe) | all_words(infinity_)
                                                      : all_words(nan & low_bits(sign_position_ + 1));
    return magnitude >= float_infinity ? special : finite;
  }

 private:
  static constexpr int float_infinity = 0x7f800000;

  int sign_position_;
  int field_shift_;
  int bias_;
  Word magnitude_mask_;
  int largest_;
  int infinity_;
};

}  // namespace lw::reference::fast
