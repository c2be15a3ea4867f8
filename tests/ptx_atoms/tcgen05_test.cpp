// tcgen05's catalogue against ptxas in both directions, and its wrappers through NVRTC. Both take a sample, or
// everything under LANEWISE_ALL_EXAMPLES.
#include <gtest/gtest.h>
#include <map>

#include <lanewise/ptx_atoms/tcgen05/catalogue.hpp>
#include <lanewise/ptx_atoms/tcgen05/instruction_descriptor.cuh>
#include <lanewise/runtime/toolkit/toolkit.hpp>

#include "helpers/sampling.hpp"
#include "ptxas.hpp"

namespace lw::tcgen05 {
namespace {

/// Every `step`th form, and the first of each instruction.
std::vector<Form> sample(const std::vector<Form>& forms, std::size_t step) {
  if (testing::takes_all()) return forms;
  std::vector<Form> chosen;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (i % step == 0 || forms[i].op != forms[i - 1].op) chosen.push_back(forms[i]);
  }
  return chosen;
}

std::string operands_of(const Form& form) {
  std::string vector = "{r0";
  for (int i = 1; moves_registers(form) && i < registers(form); ++i) vector += fmt::format(",r{}", i);
  vector += '}';
  const char* const offset = form.patch == Patch::p16x32bx2 ? ", 16" : "";
  const char* const box = form.four_rows == FourRows::none ? "[x0, {r0,r1}]" : "[x0, {r0,r1,r2,r3,r4}]";
  const char* const hint = form.cache_hint ? ", x1" : "";
  switch (form.op) {
    case Op::mma:
      return fmt::format("[r0], [r1], x0{}, r3{}, p", form.sparse ? ", [r2]" : "",
                         form.block_scale ? ", [r4], [r5]" : "");
    case Op::ld:
      return fmt::format("{}{}, [a]{}", vector, form.reduction == Reduction::none ? "" : ", b", offset);
    case Op::st:
      return fmt::format("[a]{}, {}", offset, vector);
    case Op::cp:
      return "[a], x0";
    case Op::shift:
    case Op::commit:
      return form.multicast ? "[a], h" : "[a]";
    case Op::alloc:
      return "[a], 32";
    case Op::dealloc:
      return "a, 32";
    case Op::tensor_copy:
      if (form.four_rows == FourRows::scatter)
        return fmt::format("{}, [a]{}{}", box, form.multicast ? ", h" : "", hint);
      return fmt::format("[a], {}, [b]{}{}", box, form.multicast ? ", h" : "", hint);
    case Op::try_cancel:
      return "[a], [b]";
    case Op::is_canceled:
      return "p, q";
    case Op::first_block:
      return "{r0,r1,r2,r3}, q";
    default:
      return "";
  }
}

std::string kernel_body(const Form& form) {
  return fmt::format(".reg .b32 a, b, r<{}>; .reg .b64 x<2>; .reg .b16 h; .reg .pred p; .reg .b128 q; {} {};",
                     std::max(8, registers(form)), spelling(form), operands_of(form));
}

/// Every combination of each instruction's qualifiers, legal or not, once for each spelling.
const std::vector<Form>& offered_forms() {
  static const std::vector<Form> forms = [] {
    std::map<std::string, Form> by_spelling;
    for (const Form& form : catalogue()) by_spelling.emplace(spelling(form), form);
    for (const Op op : detail::values_of<Op>()) {
      for (const Form& form : detail::candidates(op, [](std::vector<Form>&) {})) {
        // ptxas gives up at these, as at any syntax error, and finding each by halving is slow.
        const bool is_malformed = (form.collector != Collector::none && form.reuse == Reuse::none) ||
                                  (moves_registers(form) && !is_one_of(form.count, 1, 2, 4, 8, 16, 32, 64, 128));
        if (!is_malformed) by_spelling.emplace(spelling(form), form);
      }
    }
    // Hopper's own TMA copies are in lw::catalogue.
    std::erase_if(by_spelling, [](const auto& entry) { return !is_meant(entry.first); });
    std::vector<Form> all;
    all.reserve(by_spelling.size());
    for (const auto& [text, form] : by_spelling) all.push_back(form);
    return all;
  }();
  return forms;
}

class Tcgen05AgainstPtxas : public ::testing::TestWithParam<int> {};

TEST_P(Tcgen05AgainstPtxas, TheCatalogueIsWhatItTakes) {
  const auto program = runtime::find_tool("ptxas");
  if (!program) GTEST_SKIP() << "ptxas is not installed";
  if (runtime::compiler_ptx_version() != 90) GTEST_SKIP() << "the catalogue describes CUDA 13.0, which this is not";
  const Arch arch{GetParam()};
  std::vector<Form> listed;
  std::vector<Form> others;
  for (const Form& form : offered_forms()) (is_legal(form) && supports(arch, form) ? listed : others).push_back(form);
  ASSERT_GT(others.size(), 10'000U);
  const std::map<int, int> census{{100, 664}, {103, 766}, {110, 832}, {120, 0}};
  EXPECT_EQ(std::ranges::count_if(listed, is_tcgen05), census.at(arch.sm));
  listed = sample(listed, 23);
  testing::Ptxas<Form> ptxas(*program, arch, kernel_body);
  const std::vector<Form> taken = ptxas.taken(listed);
  for (const Form& form : listed) EXPECT_EQ(std::ranges::count(taken, form), 1) << "refused: " << spelling(form);
  for (const Form& form : ptxas.taken(sample(others, 37))) ADD_FAILURE() << "taken, but not listed: " << spelling(form);
}

INSTANTIATE_TEST_SUITE_P(Targets, Tcgen05AgainstPtxas, ::testing::Values(100, 103, 110, 120));

TEST(Tcgen05Forms, EachSpellingNamesItsForm) {
  for (const Form& form : catalogue()) ASSERT_EQ(parse_form(spelling(form)), form) << spelling(form);
  EXPECT_EQ(spelling(parse_form("tcgen05.shift.down.cta_group::2")), "tcgen05.shift.cta_group::2.down");
  EXPECT_EQ(full_name(parse_form("tcgen05.mma.m256n64k64.e2m1.ue4m3")),
            "tcgen05.mma.cta_group::2.kind::mxf4nvf4.block_scale.block16.m256n64k64.f32.e2m1.e2m1.ue4m3");
  for (const char* text : {"tcgen05", "tcgen05.ld.32x32b.x2.x4", "tcgen05.st.32x32b.pack::16b", "tcgen05.alloc.",
                           "tcgen05.mma.kind::f16.collector::a", "tcgen05.ld.red.32x32b.x2.f32"}) {
    EXPECT_THROW(parse_form(text), BadInput) << text;
  }
}

TEST(Tcgen05Forms, EveryLegalDescriptorIsNamedAndBuiltAgain) {
  int legal = 0;
  Word word = 1;
  for (const Form& opcode : catalogue()) {
    for (int i = 0; opcode.op == Op::mma && opcode.collector == Collector::none && i < 2000; ++i) {
      word = word * 1664525U + 1013904223U;
      // Few random words are legal, so most bits that are seldom set are cleared, and m is a power of two.
      const Word bits =
          (word >> 5 & (i % 4 == 0 ? 0x00ffffbbU : 0x00fe1fb0U)) | 2U << (24 + i / 4 % 4) | (opcode.sparse ? 4 : 0);
      const Described read = decode_instruction_descriptor(opcode, bits);
      if (read.broken != Rule::none) continue;
      ++legal;
      ASSERT_EQ(parse_form(full_name(read.form)), read.form) << full_name(read.form);
      ASSERT_EQ(instruction_descriptor(read.form, read.options), opcode.sparse ? bits : bits & ~3U);
    }
  }
  EXPECT_GT(legal, 200);
}

/// Calls that use the wrapper `I`, with each kind of operand that it takes.
std::string calls_of(const Form& form) {
  const std::string rows = form.four_rows == FourRows::none ? "BoxOrigin{1, 2}" : "RowsOrigin{1, {2, 3, 4, 5}}";
  const std::string hint = form.cache_hint ? ", CachePolicy::evict_first()" : "";
  switch (form.op) {
    case Op::mma:
      return fmt::format(
          "I::run_described(t, t, x, *p, x, {{t, t, t}}{});{}",
          form.block_scale         ? ""
          : form.weight_stationary ? ", ZeroColumns{x}"
                                   : ", KeptLanes{{*p}}",
          form.shifts_a ? "" : fmt::format("I::run_described<{}>(t, x, x, *p, true);", can_scale_d(form) ? 3 : 0));
    case Op::ld:
      return fmt::format("Word r[I::size]; {}I::run(r, t); *p = r[I::size - 1];",
                         form.reduction == Reduction::none ? "" : "p[1] = ");
    case Op::st:
      return "Word r[I::size] = {*p}; I::run(t, r);";
    case Op::cp:
      return "I::run(t, x);";
    case Op::shift:
      return "I::run(t);";
    case Op::commit:
      return form.multicast ? "I::run(Barrier{s}, short(x));" : "I::run(Barrier{s});";
    case Op::alloc:
      return "I::run<64>(s);";
    case Op::dealloc:
      return "I::run<64>(t);";
    case Op::tensor_copy:
      return form.four_rows == FourRows::scatter
                 ? fmt::format("I::run(*map, {}, s{});", rows, hint)
                 : fmt::format("I::run(s, *map, {}, Delivery{{Barrier{{s}}, 3}}{});", rows, hint);
    case Op::try_cancel:
      return "I::run(s, Barrier{s});";
    case Op::is_canceled:
      return "*p = I::run({x, x});";
    case Op::first_block:
      return "*p = I::run({x, x}).y;";
    default:
      return "I::run();";
  }
}

runtime::Binary compile_bodies(const std::vector<std::string>& bodies, Arch arch) {
  std::string text =
      "#include <lanewise/fragments/tcgen05_descriptor.cuh>\n#include <lanewise/ptx_atoms/tcgen05/atoms.cuh>\n"
      "namespace lw::tcgen05 {\n";
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    text += fmt::format(
        "extern \"C\" __global__ void k{}(Word* p, TensorAddress t, SharedAddress s, DoubleWord x, TensorMap* map) {{ "
        "{} }}\n",
        i, bodies[i]);
  }
  return runtime::compile({.text = text + "}", .target = arch, .keep_ptx = true});
}

TEST(Tcgen05Wrappers, EachEmitsItsOpcodeAndAssembles) {
  std::map<int, std::vector<Form>> by_target;
  for (const Form& form : sample(catalogue(), 47)) by_target[supports({103}, form) ? 103 : 100].push_back(form);
  for (const auto& [sm, forms] : by_target) {
    std::vector<std::string> bodies;
    for (const Form& form : forms)
      bodies.push_back(fmt::format("using I = Atom<\"{}\">; {}", spelling(form), calls_of(form)));
    const runtime::Binary binary = compile_bodies(bodies, {sm});
    EXPECT_EQ(binary.kernels.size(), forms.size());
    for (const Form& form : forms) {
      const bool has_operands = !operands_of(form).empty();
      EXPECT_NE(binary.ptx.find(spelling(form) + (has_operands ? " " : ";")), std::string::npos) << spelling(form);
    }
  }
}

std::string typed_multiply(const char* form, const char* type) {
  return fmt::format(R"(constexpr SharedTile a = shared_tile(128, 64, Type::{1}).swizzled(128);
      constexpr SharedTile b = shared_tile(64, 128, Type::{1}).swizzled(128);
      Atom<"{0}">::run(t, tcgen05::describe<Operand::a>(SharedView<a>{{s}}),
                       tcgen05::describe<Operand::b>(SharedView<b>{{s}}), true);)",
                     form, type);
}

TEST(Tcgen05Wrappers, AMultiplyTakesItsMajorsFromItsTiles) {
  const std::string ptx = compile_bodies({typed_multiply("tcgen05.mma.m128n128k16.bf16", "bf16")}, {100}).ptx;
  EXPECT_NE(ptx.find(std::to_string(0x08210490)), std::string::npos) << ptx;
}

TEST(Tcgen05Wrappers, WhatPtxasWouldLetThroughIsOneError) {
  for (const auto& [form, type, sentence] : {std::array{"tcgen05.mma.m128n12k16.bf16", "bf16", "in steps of 8"},
                                             std::array{"tcgen05.mma.m128n8k32.e4m3", "e4m3", "an N-major B of 8-bit"},
                                             std::array{"tcgen05.mma.m128n8k16.f16", "bf16", "the form's types"}}) {
    try {
      compile_bodies({typed_multiply(form, type)}, {100});
      ADD_FAILURE() << "this compiled: " << form;
    } catch (const runtime::CompileError& error) {
      EXPECT_NE(error.log().find(sentence), std::string::npos) << error.log();
      EXPECT_NE(error.log().find("1 error detected"), std::string::npos) << error.log();
    }
  }
}

}  // namespace
}  // namespace lw::tcgen05
