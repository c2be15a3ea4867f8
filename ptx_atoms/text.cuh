// Strings that can be built at compile time and handed to an asm statement.
#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw {

/// A string long enough for any opcode.
struct Text {
  static constexpr int capacity = 160;
  char chars[capacity] = {};
  int size = 0;

  LW_HD constexpr Text& operator<<(const char* text) {
    while (*text != '\0') chars[size++] = *text++;
    return *this;
  }

  LW_HD constexpr Text& operator<<(int value) {
    if (value >= 10) *this << value / 10;
    chars[size++] = static_cast<char>('0' + value % 10);
    return *this;
  }
};

/// A string literal as a template argument.
template <int Size>
struct Literal {
  char chars[Size] = {};
  LW_HD constexpr Literal(const char (&text)[Size]) {  // NOLINT(google-explicit-constructor)
    for (int i = 0; i < Size; ++i) chars[i] = text[i];
  }
};

namespace detail {

template <int... I>
struct Indices {};

template <class List, bool Odd>
struct Doubled;
template <int... I>
struct Doubled<Indices<I...>, false> {
  using List = Indices<I..., (int{sizeof...(I)} + I)...>;
};
template <int... I>
struct Doubled<Indices<I...>, true> {
  using List = Indices<I..., (int{sizeof...(I)} + I)..., 2 * int{sizeof...(I)}>;
};

template <int Count>
struct Counting : Doubled<typename Counting<Count / 2>::List, Count % 2 == 1> {};
template <>
struct Counting<0> {
  using List = Indices<>;
};

/// `Source::text` as a variable that is itself a char array, which is all that asm's "C" constraint takes.
template <class Source, class = typename Counting<Source::text.size>::List>
struct AsmText;
template <class Source, int... I>
struct AsmText<Source, Indices<I...>> {
  static constexpr char value[] = {Source::text.chars[I]..., '\0'};
};

}  // namespace detail
}  // namespace lw
