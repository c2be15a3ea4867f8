// What turns a complete sum into an element of D.
#pragma once

#include <lanewise/gemm/config/rules.cuh>
#include <lanewise/gemm/functors.cuh>
#include <lanewise/gemm/numbers.cuh>

namespace lw::gemm {

/// `x`, or zero if `Functor` branches and `at` is not before `end`.
template <class Functor, class T>
LW_DEVICE T argument_for(T x, Coord at, Coord end) {
  return !branches<Functor> || (at.row < end.row && at.col < end.col) ? x : T{};
}

/// `Functor(alpha·scale_a·scale_b·sum + beta·c, inputs...)`, with `Inputs` describing `Params::inputs`. predict.cpp
/// rounds as this does, step for step.
template <Config Given, class Functor = Identity, InputKind... Inputs>
class Finish {
  static constexpr Config checked = legal_or_stand_in(Given);
  static_assert(sizeof...(Inputs) <= most_inputs, "An epilogue reads at most `most_inputs` inputs.");

 public:
  using Sum = Register<sum_type(checked.type)>;
  using Value = Register<finish_type(checked.out)>;
  static constexpr bool scales_lines = is_one_of(checked.scaling, Scaling::row, Scaling::split);
  static constexpr bool changes_sums = checked.scales || scales_lines || checked.adds_c || !is_same<Functor, Identity>;
  static constexpr bool ignores_outside = is_pure<Functor>;
  static constexpr bool reads_matrices = (checked.adds_c || ... || (Inputs.spread == Spread::matrix));

  /// Calls `visit(matrix, element_bytes)` for each tensor that it reads which is as large as D.
  template <class Visit>
  static LW_DEVICE void for_each_matrix(const Params& params, Visit&& visit) {
    if constexpr (checked.adds_c) visit(params.c, bytes(checked.out));
    [[maybe_unused]] const GlobalMatrix* input = params.inputs;
    ((Inputs.spread == Spread::matrix ? visit(*input++, bytes(Inputs.type)) : void(++input)), ...);
  }

  LW_DEVICE Finish(const Params& params, int batch) : params_(params), batch_(batch) {
    if constexpr (checked.scales) {
      factor_ = static_cast<Value>(params.alpha);
      if (params.scale_a != nullptr) factor_ *= *params.scale_a;
      if (params.scale_b != nullptr) factor_ *= *params.scale_b;
    }
  }

  /// Whether the matrices hold everything before `end`, in aligned words. Those can be read with no tests, and 16-bit
  /// elements two at a time, which matters: a warp's read takes a cycle for each of its rows, however little it brings.
  [[nodiscard]] LW_DEVICE bool reads_plainly(Coord end) const {
    if constexpr (!reads_matrices) return true;
    bool plain = end.row <= params_.m && end.col <= params_.n;
    for_each_matrix(params_, [&](const GlobalMatrix& matrix, int /*element_bytes*/) {
      plain &=
          (reinterpret_cast<DoubleWord>(matrix.data) | matrix.pitch_bytes | matrix.batch_bytes) % sizeof(Word) == 0;
    });
    return plain;
  }

  /// The sum lies at `offset`, known at compile time, from its thread's `first`. That may be outside D, but nothing
  /// outside a tensor is read. `plainly`, also known then, needs `reads_plainly` and an even first column.
  LW_DEVICE auto operator()(Sum sum, Coord first, Coord offset, bool plainly = false) const {
    if constexpr (changes_sums) {
      const Place at{oriented(checked.operands, first), oriented(checked.operands, offset), plainly};
      auto x = static_cast<Value>(argument_for<Functor>(sum, first + offset, {params_.m, params_.n}));
      if constexpr (scales_lines) {
        x = rounded_product(x, read<InputKind{Type::f32, Spread::per_column}>(params_.b_scales, at));
        x = rounded_product(x, read<InputKind{Type::f32, Spread::per_row}>(params_.a_scales, at));
      }
      if constexpr (checked.scales) x = rounded_product(factor_, x);
      if constexpr (checked.adds_c)
        x = fma(static_cast<Value>(params_.beta), read<InputKind{checked.out}>(params_.c, at), x);
      return apply(at, x);
    } else {
      return sum;
    }
  }

 private:
  /// In D. Kept apart, they let a thread's reads share their arithmetic.
  struct Place {
    Coord first;
    Coord offset;
    bool plainly;
  };

  /// Gathers one more argument at each level.
  template <class... Values>
  LW_DEVICE Value apply(Place at, Values... values) const {
    constexpr int next = sizeof...(Values) - 1;
    if constexpr (next == sizeof...(Inputs)) {
      return static_cast<Value>(Functor{}(values...));
    } else {
      constexpr InputKind kinds[] = {Inputs...};
      return apply(at, values..., read<kinds[next]>(params_.inputs[next], at));
    }
  }

  template <InputKind Kind>
  LW_DEVICE Value read(const GlobalMatrix& input, Place at) const {
    using Element = Stored<Kind.type>;
    const auto address_of = [&](int row, int col) {
      const char* line = static_cast<const char*>(input.data) + batch_ * input.batch_bytes + row * input.pitch_bytes;
      return reinterpret_cast<const Element*>(line) + col;
    };
    const Coord end = oriented(checked.operands, {params_.m, params_.n});
    const Coord whole = at.first + at.offset;
    Element element{};
    if constexpr (Kind.spread == Spread::matrix) {
      const Element* const line = address_of(whole.row, at.first.col);
      if (at.plainly && !checked.exchanged()) {
        element = read_of_pair(line + at.offset.col / 2 * 2, at.offset.col % 2);
      } else if (at.plainly || (whole.row < end.row && whole.col < end.col)) {
        element = __ldg(line + at.offset.col);
      }
    } else {
      // Clamping needs no branch, so the compiler can start a vector's reads together.
      element = __ldg(address_of(Kind.spread == Spread::per_row ? min(whole.row, end.row - 1) : 0,
                                 Kind.spread == Spread::per_column ? min(whole.col, end.col - 1) : 0));
    }
    return static_cast<Value>(value_of<Kind.type>(element));
  }

  /// The compiler merges the two neighbours' reads, which are the same.
  template <class Element>
  static LW_DEVICE Element read_of_pair(const Element* pair, int which) {
    if constexpr (sizeof(Element) == sizeof(Word) / 2) {
      return static_cast<Element>(__ldg(reinterpret_cast<const Word*>(pair)) >> which * 16);
    } else {
      return __ldg(pair + which);
    }
  }

  const Params& params_;
  int batch_;
  Value factor_ = 1;
};

}  // namespace lw::gemm
