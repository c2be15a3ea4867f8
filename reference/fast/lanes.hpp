// Eight neighbouring elements of a row at once, which every multiply's N is a multiple of.
#pragma once

#include <array>
#include <bit>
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

// Wider vectors, such as eight doubles, would go through memory at every step.
using Ints = std::int32_t __attribute__((vector_size(4 * width)));
using Words = std::uint32_t __attribute__((vector_size(4 * width)));
using Floats = float __attribute__((vector_size(4 * width)));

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

static_assert(std::endian::native == std::endian::little, "A Bits is read as its low word, then its high word.");

LW_INLINE Words load_bits(const Bits* from) {
  return __builtin_shufflevector(load<Words>(from), load<Words>(from + width / 2), 0, 2, 4, 6, 8, 10, 12, 14);
}

LW_INLINE void store_bits(Bits* to, const Words& words) {
  store(to, __builtin_shufflevector(words, Words{}, 0, 8, 1, 8, 2, 8, 3, 8));
  store(to + width / 2, __builtin_shufflevector(words, Words{}, 4, 8, 5, 8, 6, 8, 7, 8));
}

LW_INLINE Ints all(int value) { return __builtin_shufflevector(Ints{value}, Ints{}, 0, 0, 0, 0, 0, 0, 0, 0); }
LW_INLINE Words all_words(Bits value) { return reinterpret<Words>(all(static_cast<int>(value))); }
LW_INLINE Ints max(const Ints& x, const Ints& y) { return x > y ? x : y; }

LW_INLINE Floats power_of_two(const Ints& exponent) {
  return reinterpret<Floats>(reinterpret<Words>(exponent + 127) << 23);
}

/// So low that a product with a zero never sets a block's exponent.
inline constexpr int zero_exponent = -1000;

/// significand x 2^exponent. The significand is signed and below 2, or is itself infinite or NaN.
struct Numbers {
  Floats significand;
  Ints exponent;

  [[nodiscard]] LW_INLINE Floats value() const { return significand * power_of_two(max(exponent, all(-126))); }
};

/// A floating-point type of at most 32 bits.
class Format {
 public:
  /// Built once: working a format out costs as much as decoding an operand.
  static Format of(Type type) {
    static const auto formats = [] {
      std::array<Format, type_count> table;
      for (int i = 0; i < type_count; ++i) {
        const auto each = static_cast<Type>(i);
        if (is_float(each) && bits(each) <= 32) table[i] = Format(each);
      }
      return table;
    }();
    return formats[static_cast<int>(type)];
  }

  Format() = default;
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
    const auto finite = reinterpret<Words>(convert<Floats>(units) * power_of_two(all(-field_shift_)));
    const Words special = magnitude == infinity_ ? all_words(float_infinity) : all_words(float_infinity | 1U << 22);
    const Words sign = bits >> sign_position_ << 31;
    return {reinterpret<Floats>((magnitude > largest_ ? special : finite) | sign),
            magnitude == 0 ? all(zero_exponent) : field - bias_};
  }

  /// `units` x 2^`unit`, which is not negative, rounded to `fraction_bits`. It overflows to infinity.
  [[nodiscard]] LW_INLINE Words round(const Ints& units, const Ints& unit, bool nearest, int fraction_bits) const {
    // Clearing the second bit keeps the conversion from rounding up to the next power of two.
    const Ints top_bit = (reinterpret<Ints>(convert<Floats>((units & ~(units >> 1)) | 1)) >> 23) - 127;
    const Ints exponent = max(top_bit + unit, all(1 - bias_));
    const Ints excess = exponent - top_bit - unit + all(30 - fraction_bits);
    const auto shift = reinterpret<Words>(excess & 31);
    Words normal = reinterpret<Words>(units) << reinterpret<Words>(30 - top_bit);
    if (nearest) normal += ((all_words(1) << shift) >> 1) - 1 + (normal >> shift & 1);
    // The leading one, and any carry out of the fraction, add to the exponent's field.
    const Words result = (reinterpret<Words>(exponent + all(bias_ - 1)) << field_shift_) +
                         (normal >> shift << (field_shift_ - fraction_bits));
    const Words in_range = exponent > all(bias_) ? all_words(infinity_) : result;
    return ((units == 0) | (excess > 31)) != 0 ? Words{} : in_range;
  }

  /// To nearest even, for f16 and f32.
  [[nodiscard]] LW_INLINE Words encode(const Floats& value, bool keeps_negative_zero, Bits nan) const {
    const auto bits = reinterpret<Ints>(reinterpret<Words>(value) << 1 >> 1);
    const Ints field = max(bits >> 23, all(1));
    const Words magnitude = round(bits - ((field - 1) << 23), field - 150, true, field_shift_);
    const Words finite = magnitude | sign(value);
    return or_special(keeps_negative_zero ? finite : magnitude == 0 ? Words{} : finite, value, nan);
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

  int sign_position_ = 0;
  int field_shift_ = 0;
  int bias_ = 0;
  Word magnitude_mask_ = 0;
  int largest_ = 0;
  int infinity_ = 0;
};

}  // namespace lw::reference::fast
