// The elements of a fragment, by their coordinates.
#pragma once

#include <lanewise/fragments/layouts.cuh>
#include <lanewise/ptx_atoms/convert.cuh>

namespace lw {

/// This thread's index among the `Count` that share a fragment. Blocks are one-dimensional, or whole warps wide.
template <int Count = warp_lanes>
LW_DEVICE int lane_index() {
  const unsigned thread = Count == warp_lanes ? threadIdx.x : threadIdx.x + blockDim.x * threadIdx.y;
  return static_cast<int>(thread % Count);
}

namespace detail {

template <class... Types>
struct AnyOf {
  template <class Value>
  static constexpr bool has = (is_same<const Value, const Types> || ...);
  template <class Value>
    requires has<Value>
  LW_HD operator Value&() const;
};
using Unsigned = AnyOf<unsigned char, unsigned short, Word, unsigned long, DoubleWord>;
using Signed = AnyOf<char, signed char, short, int, long, long long>;

/// Whether a visitor names one of these types for the element. `auto` is never deduced from a braced list, so asking
/// does not instantiate a generic visitor.
template <class Visit, class Types>
concept Takes = requires(Visit& visit) { visit(Coord{}, {Types{}}); };

template <class Visit, class Value>
concept Accepts = requires(Visit& visit, Value& value) { visit(Coord{}, {value}); };
/// A `Word&` takes no converted value, so it shows in accepting a word and no float.
template <class Visit>
concept TakesBits = Takes<Visit, Unsigned> || (Accepts<Visit, Word> && !Accepts<Visit, float> && !Takes<Visit, Signed>);

/// Whether elements of this type have values that `for_each` and `gather` can convert.
LW_HD constexpr bool has_values(Type type) {
  return converts_to_f32(type) || is_int8(type) || is_int4(type) || type == Type::b1;
}

template <Type T, class Value>
LW_DEVICE Word bits_of_element(Value value) {
  if constexpr (Unsigned::has<Value> || (Signed::has<Value> && !is_float(T))) {
    return static_cast<Word>(value);
  } else if constexpr (!has_values(T) || Signed::has<Value>) {
    static_assert(has_values(T) || Unsigned::has<Value>,
                  "This fragment's elements are reached only as bits: give an unsigned integer.");
    static_assert(!has_values(T) || !Signed::has<Value>,
                  "A signed integer could be a value or bits: give a float for a value, or an unsigned for bits.");
    return 0;
  } else if constexpr (is_float(T)) {
    return to_bits<T>(static_cast<float>(value));
  } else {
    return static_cast<int>(value);
  }
}

/// Lets `visit` see, and perhaps change, the element that has these bits. Returns its bits afterwards.
template <Type T, class Visit>
LW_DEVICE Word visit_element(Coord at, Word element, Visit& visit) {
  if constexpr (!has_values(T) || TakesBits<Visit>) {
    static_assert(!Takes<Visit, AnyOf<float, double>>,
                  "This fragment's elements are reached only as bits: take an unsigned integer.");
    visit(at, element);
    return element;
  } else if constexpr (is_float(T)) {
    static_assert(!Takes<Visit, Signed>,
                  "A signed integer could be a value or bits: take a float for a value, or an unsigned for bits.");
    const float before = from_bits<T>(element);
    float value = before;
    visit(at, value);
    // The compiler drops this for a visitor that only reads.
    return __float_as_uint(value) == __float_as_uint(before) ? element : to_bits<T>(value);
  } else {
    constexpr int unused = 32 - bits(T);
    int value = info(T).is_signed ? static_cast<int>(element << unused) >> unused : static_cast<int>(element);
    visit(at, value);
    return value;
  }
}

}  // namespace detail

/// Calls `visit(coord, element)` for each element that this lane holds. The element is its value: a float for f16,
/// bf16, tf32 and fp8, and an int for small integers. Changes made through a reference are rounded and kept. A visitor
/// that takes an unsigned integer gets a packed element's bits, which is all that fp6, fp4, b8 and b16 give.
template <class AnyFragment, class Visit>
LW_DEVICE void for_each(AnyFragment& fragment, Visit&& visit) {
  constexpr Geometry geometry = AnyFragment::geometry;
  constexpr Layout layout = layout_of(geometry);
  static_assert(layout.lane.selector_mask() == 0 && layout.slot.selector_mask() == 0,
                "Which lanes hold this operand depends on a selector: use layout_of(geometry, immediates).");
  const Coord mine = layout.lane(lane_index<lanes(geometry)>());
#pragma unroll
  for (int r = 0; r < AnyFragment::size; ++r) {
    // The three indices set different bits, so + equals ^ here, and it folds into an address's constant offset.
    const Coord first = mine + layout.reg(r);
    if constexpr (!is_same<Register<AnyFragment::type>, Word>) {
      visit(first, fragment.reg[r]);
    } else {
      constexpr Word mask = ~Word{} >> (32 - geometry.bits);
#pragma unroll
      for (int s = 0; s < layout.slot.size; ++s) {
        const int shift = s * geometry.bits;
        const Word before = fragment.reg[r] >> shift & mask;
        const Word after = detail::visit_element<AnyFragment::type>(first + layout.slot(s), before, visit);
        if constexpr (!is_same<AnyFragment, const AnyFragment>) fragment.reg[r] ^= ((before ^ after) & mask) << shift;
      }
    }
  }
}

/// The fragment whose element at each coordinate is `element(coord)`, rounded to nearest. That may be a float, a
/// `__half` or the like. For a packed or tf32 element, an unsigned integer is taken as its bits.
template <class AnyFragment, class Element>
LW_DEVICE AnyFragment gather(Element&& element) {
  AnyFragment fragment{};
  if constexpr (is_same<Register<AnyFragment::type>, Word>) {
    for_each(fragment, [&](Coord at, Word& bits) { bits = detail::bits_of_element<AnyFragment::type>(element(at)); });
  } else {
    for_each(fragment, [&](Coord at, auto& reg) { reg = element(at); });
  }
  return fragment;
}

}  // namespace lw
