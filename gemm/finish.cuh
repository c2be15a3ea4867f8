// What turns a complete sum into an element of D.
#pragma once

#include <lanewise/gemm/config/rules.cuh>
#include <lanewise/gemm/functors.cuh>
#include <lanewise/gemm/numbers.cuh>

namespace lw::gemm {

/// `Functor(alpha·scale_a·scale_b·sum + beta·c, inputs...)`, with `Inputs` describing `Params::inputs`. predict.cpp
/// rounds as this does, step for step.
template <Config Given, class Functor = Identity, InputKind... Inputs>
class Finish {
  static constexpr Config checked = legal_or_stand_in(Given);
  static_assert(sizeof...(Inputs) <= most_inputs, "An epilogue reads at most `most_inputs` inputs.");

 public:
  using Sum = Register<sum_type(checked.type)>;
  using Value = Register<is_one_of(checked.out, Type::f64, Type::s32) ? Type::f64 : Type::f32>;
  static constexpr bool scales_lines = is_one_of(checked.scaling, Scaling::row, Scaling::split);
  static constexpr bool changes_sums = checked.scales || scales_lines || checked.adds_c || !is_same<Functor, Identity>;
  static constexpr bool ignores_outside = is_pure<Functor>;

  LW_DEVICE Finish(const Params& params, int batch) : params_(params), batch_(batch) {
    if constexpr (checked.scales) {
      factor_ = static_cast<Value>(params.alpha);
      if (params.scale_a != nullptr) factor_ *= *params.scale_a;
      if (params.scale_b != nullptr) factor_ *= *params.scale_b;
    }
  }

  /// `in_kernel` may lie outside D. Nothing outside a tensor is read.
  LW_DEVICE auto operator()(Sum sum, Coord in_kernel) const {
    if constexpr (changes_sums) {
      const Coord at = oriented(checked.operands, in_kernel);
      auto x = static_cast<Value>(sum);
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
  /// Gathers one more argument at each level.
  template <class... Values>
  LW_DEVICE Value apply(Coord at, Values... values) const {
    constexpr int next = sizeof...(Values) - 1;
    if constexpr (next == sizeof...(Inputs)) {
      return static_cast<Value>(Functor{}(values...));
    } else {
      constexpr InputKind kinds[] = {Inputs...};
      return apply(at, values..., read<kinds[next]>(params_.inputs[next], at));
    }
  }

  template <InputKind Kind>
  LW_DEVICE Value read(const GlobalMatrix& input, Coord at) const {
    const auto element_at = [&](int row, int col) {
      const char* line = static_cast<const char*>(input.data) + batch_ * input.batch_bytes + row * input.pitch_bytes;
      return __ldg(reinterpret_cast<const Stored<Kind.type>*>(line) + col);
    };
    const Coord end = oriented(checked.operands, {params_.m, params_.n});
    Stored<Kind.type> element{};
    if constexpr (Kind.spread == Spread::matrix) {
      if (at.row < end.row && at.col < end.col) element = element_at(at.row, at.col);
    } else {
      // Clamping needs no branch, so the compiler can start a vector's reads together.
      element = element_at(Kind.spread == Spread::per_row ? min(at.row, end.row - 1) : 0,
                           Kind.spread == Spread::per_column ? min(at.col, end.col - 1) : 0);
    }
    return static_cast<Value>(value_of<Kind.type>(element));
  }

  const Params& params_;
  int batch_;
  Value factor_ = 1;
};

}  // namespace lw::gemm
