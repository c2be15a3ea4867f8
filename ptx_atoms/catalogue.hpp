// Every legal form, found by offering candidates to the rules.
#pragma once

#include <initializer_list>
#include <vector>

#include <lanewise/ptx_atoms/form_text.hpp>
#include <lanewise/ptx_atoms/rules.cuh>
#include <lanewise/ptx_atoms/targets.cuh>

namespace lw {

namespace detail {

/// Every value of an enum whose `name` is null past the last.
template <class Enum>
std::vector<Enum> values_of() {
  std::vector<Enum> values;
  for (int i = 0; name(static_cast<Enum>(i)) != nullptr; ++i) values.push_back(static_cast<Enum>(i));
  return values;
}

/// 0 and the powers of two up to `most`. Bounds here are generous: the rules alone say what is legal.
inline std::vector<int> sizes_up_to(int most) {
  std::vector<int> sizes{0};
  for (int size = 1; size <= most; size *= 2) sizes.push_back(size);
  return sizes;
}

inline std::vector<Type> scale_types() {
  std::vector<Type> types{Type::none};
  for (int i = 0; i < type_count; ++i) {
    if (is_scale_type(static_cast<Type>(i))) types.push_back(static_cast<Type>(i));
  }
  return types;
}

/// Candidates that differ in one field from each of `forms`.
template <class AnyForm, class Field, class Values = std::initializer_list<Field>>
void vary(std::vector<AnyForm>& forms, Field AnyForm::* field, const Values& values) {
  std::vector<AnyForm> varied;
  varied.reserve(forms.size() * values.size());
  for (AnyForm form : forms) {
    for (const Field& value : values) {
      form.*field = value;
      varied.push_back(form);
    }
  }
  forms = std::move(varied);
}

inline void append_legal(std::vector<Form>& legal, const std::vector<Form>& candidates) {
  for (const Form& form : candidates) {
    if (is_legal(form)) legal.push_back(form);
  }
}

/// Every choice of qualifiers worth trying with these inputs, before a shape is chosen.
inline std::vector<Form> qualified(Family family, Type a, Type b) {
  std::vector<Form> forms{{.family = family, .a = a, .b = b}};
  if (is_float(a) && bits(a) <= 8) {
    vary(forms, &Form::kind, values_of<Kind>());
    vary(forms, &Form::scale, scale_types());
    vary(forms, &Form::scale_vec, sizes_up_to(8));
    std::erase_if(forms, [](const Form& form) { return !kind_fits(form) || !scales_fit(form); });
  }
  if (!is_float(a)) vary(forms, &Form::satfinite, {false, true});
  if (a == Type::b1) vary(forms, &Form::bit_op, values_of<BitOp>());
  if (a == Type::f16) vary(forms, &Form::a_order, {Order::row, Order::col});
  if (a == Type::f16) vary(forms, &Form::b_order, {Order::col, Order::row});
  vary(forms, &Form::d, {default_accumulator(a), Type::f16});
  vary(forms, &Form::c, {default_accumulator(a), Type::f16});
  return forms;
}

inline void append_shapes(std::vector<Form>& legal, Form form) {
  for (const int m : {8, 16, wgmma_rows}) {
    for (int k = 4; k <= 256; k *= 2) {
      form.shape = {m, 8, k};
      // Any legal shape is legal at n = 8.
      if (!is_legal(form)) continue;
      for (; form.shape.n <= widest_wgmma_n; form.shape.n += 8) {
        if (is_legal(form)) legal.push_back(form);
      }
    }
  }
}

inline void append_multiplies(std::vector<Form>& legal, Family family, Sparsity sparsity) {
  for (int pair = 0; pair < type_count * type_count; ++pair) {
    const auto a = static_cast<Type>(pair / type_count);
    const auto b = static_cast<Type>(pair % type_count);
    if (broken_input_rule(a, b) != Rule::none) continue;
    for (Form form : qualified(family, a, b)) {
      form.sparsity = sparsity;
      append_shapes(legal, form);
    }
  }
}

inline std::vector<Form> matrix_move_candidates() {
  std::vector<Form> forms(1);
  vary(forms, &Form::family, {Family::ldmatrix, Family::stmatrix, Family::movmatrix});
  vary(forms, &Form::shape, {Shape{8, 8}, Shape{8, 16}, Shape{16, 8}, Shape{16, 16}});
  vary(forms, &Form::count, sizes_up_to(8));
  vary(forms, &Form::trans, {false, true});
  vary(forms, &Form::d, {Type::b16, Type::b8});
  vary(forms, &Form::packing, values_of<Packing>());
  return forms;
}

inline std::vector<Form> copy_candidates() {
  std::vector<Form> forms{{.family = Family::cp_async}};
  vary(forms, &Form::cache, values_of<Cache>());
  vary(forms, &Form::cache_hint, {false, true});
  vary(forms, &Form::prefetch_bytes, sizes_up_to(1024));

  std::vector<Form> bulk{{.family = Family::bulk_copy}};
  vary(bulk, &Form::tensor_rank, {0, 1, 2, 3, 4, 5});
  vary(bulk, &Form::direction, {Direction::load, Direction::store});
  vary(bulk, &Form::multicast, {false, true});
  vary(bulk, &Form::cache_hint, {false, true});
  vary(bulk, &Form::to_own_block, {false, true});
  forms.insert(forms.end(), bulk.begin(), bulk.end());

  for (const BarrierOp op : values_of<BarrierOp>()) forms.push_back({.family = Family::mbarrier, .barrier_op = op});
  return forms;
}

}  // namespace detail

/// Bulk copies, TMA and mbarrier. lanewise describes those that tensor-core kernels use, whereas it describes every
/// documented form of the other families.
inline bool is_copy_engine(const Form& form) { return is_one_of(form.family, Family::bulk_copy, Family::mbarrier); }

/// Every legal form, by family. f64 forms stand once, without their optional rounding modes.
inline const std::vector<Form>& catalogue() {
  static const std::vector<Form> forms = [] {
    std::vector<Form> legal;
    for (const Family family : {Family::mma, Family::wgmma}) {
      for (const Sparsity sparsity : detail::values_of<Sparsity>()) {
        detail::append_multiplies(legal, family, sparsity);
      }
    }
    detail::append_legal(legal, detail::matrix_move_candidates());
    detail::append_legal(legal, detail::copy_candidates());
    return legal;
  }();
  return forms;
}

}  // namespace lw
