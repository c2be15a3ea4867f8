// The catalogue against ptxas itself, in both directions. Candidates are the catalogue and every neighbour of it
// that differs in one or two qualifiers, written as PTX with the operands that their description implies.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <map>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/ptx_atoms/registers.cuh>
#include <lanewise/runtime/compiler/compiler.hpp>
#include <lanewise/runtime/toolkit/toolkit.hpp>

#include "ptxas.hpp"

namespace lw {
namespace {

using Forms = std::map<std::string, Form>;

std::string vector_of(const Form& form, Operand operand) {
  const Geometry g = geometry(form, operand);
  std::string text;
  for (int i = 0; i < registers(g); ++i) text += fmt::format("{}{}{}", i == 0 ? "{" : ",", g.bits == 64 ? 'x' : 'r', i);
  return text + "}";
}

std::string operands_of(const Form& form) {
  const std::string d = vector_of(form, Operand::d);
  const char* const metadata = is_sparse(form) ? ", r0, 0" : "";
  switch (form.family) {
    case Family::mma:
      return fmt::format("{}, {}, {}, {}{}{}", d, vector_of(form, Operand::a), vector_of(form, Operand::b),
                         vector_of(form, Operand::c), metadata, is_block_scaled(form) ? ", r0, {0,0}, r0, {0,0}" : "");
    case Family::wgmma:
      return fmt::format("{}, x0, x1{}, 1{}{}", d, metadata, can_negate(form) ? ", 1, 1" : "",
                         can_transpose(form) ? ", 0, 0" : "");
    case Family::ldmatrix:
      return d + ", [r0]";
    case Family::stmatrix:
      return "[r0], " + d;
    case Family::movmatrix:
      return "r0, r1";
    default:
      return form.cache_hint ? "[r0], [x0], 16, x1" : "[r0], [x0], 16";
  }
}

template <class Field>
void add_neighbours(std::vector<Form>& forms, Form form, Field Form::* field, std::initializer_list<Field> values) {
  for (const Field& value : values) {
    form.*field = value;
    forms.push_back(form);
  }
}

std::vector<Form> multiply_neighbours(const Form& form) {
  std::vector<Form> forms;
  const auto [m, n, k] = form.shape;
  add_neighbours(forms, form, &Form::shape,
                 {{m, n, 2 * k}, {m, n, k / 2}, {2 * m, n, k}, {m / 2, n, k}, {m, n + 8, k}});
  // What else a wgmma can say does not depend on its width.
  if (n > 8) return forms;
  for (int type = 1; type <= static_cast<int>(Type::b1); ++type) {
    add_neighbours(forms, form, &Form::b, {static_cast<Type>(type)});
    forms.push_back(forms.back());
    forms.back().a = forms.back().b;
  }
  for (const Type type : {Type::f16, Type::bf16, Type::f32, Type::f64, Type::s32}) {
    if (form.family == Family::mma) add_neighbours(forms, form, &Form::d, {type});
    add_neighbours(forms, form, &Form::c, {type});
    forms.back().d = type;
  }
  if (form.family == Family::mma) add_neighbours(forms, form, &Form::a_order, {Order::col});
  if (form.family == Family::mma) add_neighbours(forms, form, &Form::b_order, {Order::row});
  add_neighbours(forms, form, &Form::sparsity, {Sparsity::dense, Sparsity::sparse, Sparsity::ordered});
  if (!is_sparse(form)) forms[forms.size() - 2].shape.k = forms.back().shape.k = 2 * k;
  add_neighbours(forms, form, &Form::satfinite, {true});
  add_neighbours(forms, form, &Form::bit_op, {BitOp::none, BitOp::and_popc, BitOp::xor_popc});
  add_neighbours(forms, form, &Form::kind, {Kind::none, Kind::f8f6f4, Kind::mxf8f6f4, Kind::mxf4, Kind::mxf4nvf4});
  if (is_block_scaled(form)) add_neighbours(forms, form, &Form::scale_vec, {0, 1, 2, 4});
  if (is_block_scaled(form)) add_neighbours(forms, form, &Form::scale, {Type::ue8m0, Type::ue4m3});
  return forms;
}

Forms candidates() {
  Forms forms;
  for (const Form& form : catalogue()) {
    if (is_copy_engine(form)) continue;
    std::vector<Form> near = is_multiply(form) ? multiply_neighbours(form) : std::vector<Form>();
    if (form.family == Family::cp_async) add_neighbours(near, form, &Form::prefetch_bytes, {32, 512});
    near.push_back(form);
    for (const Form& other : near) forms.emplace(spelling(other), other);
  }
  for (const Form& form : detail::matrix_move_candidates()) {
    // ptxas names no line for other counts, and finding each by halving is slow.
    if (!is_one_of(form.count, 1, 2, 4)) continue;
    if (form.packing == Packing::none || form.d == Type::b8) forms.emplace(spelling(form), form);
  }
  return forms;
}

/// Spellings that ptxas lets through although the ISA does not document them.
bool is_undocumented(const Form& form) {
  const bool ignored_bit_op = is_int4(form.a) && form.bit_op != BitOp::none;
  const bool ignored_kind =
      form.kind != Kind::none && !is_block_scaled(form) && is_fp8(form.a) && is_fp8(form.b) && !is_legal(form);
  const bool sparse_fp8_to_f16 = form.family == Family::mma && form.sparsity == Sparsity::ordered &&
                                 form.kind == Kind::none && is_fp8(form.a) && form.d == Type::f16;
  return ignored_bit_op || ignored_kind || sparse_fp8_to_f16;
}

std::string kernel_body(const Form& form) {
  return fmt::format(".reg .b32 r<{}>; .reg .b64 x<32>; {} {};", std::max(32, registers(form, Operand::d)),
                     spelling(form), operands_of(form));
}

class AgainstPtxas : public ::testing::TestWithParam<int> {};

TEST_P(AgainstPtxas, TheCatalogueIsWhatItTakes) {
  const auto program = runtime::find_tool("ptxas");
  if (!program) GTEST_SKIP() << "ptxas is not installed";
  if (runtime::compiler_ptx_version() != 90) GTEST_SKIP() << "the catalogue describes CUDA 13.0, which this is not";
  const Arch arch{GetParam()};
  std::vector<Form> listed;
  std::vector<Form> others;
  for (const auto& [text, form] : candidates()) {
    if (is_legal(form) && supports(arch, form)) {
      listed.push_back(form);
    } else if (!is_undocumented(form)) {
      others.push_back(form);
    }
  }
  ASSERT_GT(others.size(), 10'000U);
  ASSERT_EQ(std::ssize(listed), std::ranges::count_if(catalogue(), [&](auto& form) {
              return supports(arch, form) && !is_copy_engine(form);
            }));
  testing::Ptxas<Form> ptxas(*program, arch, kernel_body);
  const std::vector<Form> taken = ptxas.taken(listed);
  for (const Form& form : listed) EXPECT_EQ(std::ranges::count(taken, form), 1) << "refused: " << spelling(form);
  for (const Form& form : ptxas.taken(others)) ADD_FAILURE() << "taken, but not listed: " << spelling(form);
}

INSTANTIATE_TEST_SUITE_P(Targets, AgainstPtxas, ::testing::Values(75, 80, 89, 90, 100, 120));

}  // namespace
}  // namespace lw
