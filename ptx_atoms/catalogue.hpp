// Every legal form, found by offering candidates to the rules.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include <lanewise/ptx_atoms/rules.cuh>
#include <lanewise/ptx_atoms/spelling.cuh>
#include <lanewise/ptx_atoms/targets.cuh>

namespace lw {

inline std::string spelling(const Form& form) { return spell(form).chars; }

namespace detail {

/// Candidates that differ in one field from each of `forms`.
template <class Field, class Values = std::initializer_list<Field>>
void vary(std::vector<Form>& forms, Field Form::* field, const Values& values) {
  std::vector<Form> varied;
  varied.reserve(forms.size() * values.size());
  for (Form form : forms) {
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
    vary(forms, &Form::kind, {Kind::none, Kind::f8f6f4, Kind::mxf8f6f4, Kind::mxf4, Kind::mxf4nvf4});
    vary(forms, &Form::scale, {Type::none, Type::ue8m0, Type::ue4m3});
    vary(forms, &Form::scale_vec, {0, 1, 2, 4});
    std::erase_if(forms, [](const Form& form) { return !kind_fits(form) || !scales_fit(form); });
  }
  if (!is_float(a)) vary(forms, &Form::satfinite, {false, true});
  if (a == Type::b1) vary(forms, &Form::bit_op, {BitOp::and_popc, BitOp::xor_popc});
  if (a == Type::f16) vary(forms, &Form::a_order, {Order::row, Order::col});
  if (a == Type::f16) vary(forms, &Form::b_order, {Order::col, Order::row});
  vary(forms, &Form::d, {default_accumulator(a), Type::f16});
  vary(forms, &Form::c, {default_accumulator(a), Type::f16});
  return forms;
}

inline void append_shapes(std::vector<Form>& legal, Form form) {
  for (const int m : {8, 16, 64}) {
    for (int k = 4; k <= 256; k *= 2) {
      form.shape = {m, 8, k};
      // Any legal shape is legal at n = 8.
      if (!is_legal(form)) continue;
      for (; form.shape.n <= 256; form.shape.n += 8) {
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
  vary(forms, &Form::count, {1, 2, 4});
  vary(forms, &Form::trans, {false, true});
  vary(forms, &Form::d, {Type::b16, Type::b8});
  vary(forms, &Form::packing, {Packing::none, Packing::b6x16_p32, Packing::b4x16_p64});
  return forms;
}

inline std::vector<Form> copy_candidates() {
  std::vector<Form> forms{{.family = Family::cp_async}};
  vary(forms, &Form::cache, {Cache::ca, Cache::cg});
  vary(forms, &Form::cache_hint, {false, true});
  vary(forms, &Form::prefetch_bytes, {0, 64, 128, 256});

  std::vector<Form> bulk{{.family = Family::bulk_copy}};
  vary(bulk, &Form::tensor_rank, {0, 2});
  vary(bulk, &Form::direction, {Direction::load, Direction::store});
  vary(bulk, &Form::multicast, {false, true});
  vary(bulk, &Form::cache_hint, {false, true});
  forms.insert(forms.end(), bulk.begin(), bulk.end());

  for (const BarrierOp op : {BarrierOp::init, BarrierOp::arrive, BarrierOp::arrive_remote, BarrierOp::arrive_expect_tx,
                             BarrierOp::try_wait_parity}) {
    forms.push_back({.family = Family::mbarrier, .barrier_op = op});
  }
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
      for (const Sparsity sparsity : {Sparsity::dense, Sparsity::sparse, Sparsity::ordered}) {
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
