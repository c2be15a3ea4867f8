// Plants faults in a model of a GPU. The suite must catch each one, and say what kind it is.
#include <gtest/gtest.h>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/validators/forms/check.hpp>

#include "validators/faults.hpp"

namespace lw::validators {
namespace {

using namespace lw::testing;

struct Planted {
  const char* form;
  std::string fault;
  Mutation mutate;
};

Check check_on(Executor& gpu, const char* form) {
  return check_form(gpu, standard_models(hopper)(parse_form(form)), {}).check;
}

Failure caught(Executor& gpu, const char* form, const std::string& kind) {
  const Check check = check_on(gpu, form);
  EXPECT_EQ(check.status, Status::failed);
  Failure failure = check.failure.value_or(Failure{});
  EXPECT_EQ(failure.kind, kind) << failure_text(check);
  EXPECT_TRUE(failure.first.has_value());
  return failure;
}

void expect_all_caught(const std::vector<Planted>& faults, const std::string& kind, std::size_t most_inputs_left) {
  for (const Planted& planted : faults) {
    SCOPED_TRACE(planted.form + (": " + planted.fault));
    ModelExecutor gpu(hopper, mutated(planted.mutate));
    const Failure failure = caught(gpu, planted.form, kind);
    if (!is_multiply(parse_form(planted.form))) continue;
    EXPECT_GE(failure.shrunk.size(), 2U);
    EXPECT_LE(failure.shrunk.size(), most_inputs_left + 1);
  }
}

Planted lanes(const char* form, Operand operand, int first, int second) {
  return {form, std::string("lanes of ") + name(operand), swap_bits(operand, &Layout::lane, first, second)};
}

Planted registers(const char* form, Operand operand) {
  return {form, std::string("registers of ") + name(operand), swap_bits(operand, &Layout::reg, 0, 1)};
}

Planted numerics(const char* form, const char* parameter, const char* value) {
  return {form, parameter + std::string(" = ") + value,
          [=](reference::Model& model) { reference::set_parameter(model.numerics, parameter, value); }};
}

TEST(Mutation, ASoundModelPassesEveryKindOfForm) {
  ModelExecutor gpu(hopper, standard_models(hopper));
  for (const char* form : {"m16n8k16.f16", "sp.m16n8k32.s8", "m64n8k16.bf16", "ldmatrix.x2.trans", "stmatrix.x4",
                           "movmatrix", "cp.async.ca", "cp.async.bulk.tensor.2d.multicast::cluster", "mbarrier.init"}) {
    const Check check = check_on(gpu, form);
    EXPECT_EQ(check.status, Status::passed) << form;
    EXPECT_GT(check.elements, 0U) << form;
  }
}

TEST(Mutation, SwappedLanesOrRegistersAreLayoutFaults) {
  expect_all_caught({lanes("m16n8k16.f16", Operand::a, 0, 1),
                     lanes("m16n8k16.bf16", Operand::b, 0, 2),
                     lanes("m16n8k8.tf32", Operand::c, 2, 3),
                     lanes("m16n8k8.bf16", Operand::d, 1, 4),
                     lanes("m8n8k4.f16", Operand::a, 2, 3),
                     lanes("m16n8k32.s8", Operand::b, 3, 4),
                     lanes("m8n8k4.f64", Operand::a, 0, 4),
                     lanes("m8n8k128.b1.and.popc", Operand::a, 0, 1),
                     lanes("sp.m16n8k32.f16", Operand::metadata, 2, 3),
                     lanes("sp.m16n8k64.s8", Operand::metadata, 0, 1),
                     lanes("m64n8k16.f16", Operand::a, 5, 6),
                     lanes("ldmatrix.x1", Operand::d, 0, 2),
                     lanes("movmatrix", Operand::d, 1, 3),
                     registers("m16n8k16.f16", Operand::a),
                     registers("m16n8k16.f16", Operand::d),
                     registers("m16n8k32.e4m3", Operand::a),
                     registers("m16n8k64.u4", Operand::a),
                     registers("m16n8k16.f64", Operand::b),
                     registers("sp.m16n8k16.tf32", Operand::b),
                     registers("m64n16k32.s8", Operand::d),
                     registers("ldmatrix.x4.trans", Operand::d),
                     registers("stmatrix.x4", Operand::d)},
                    "layout", 2);
}

TEST(Mutation, AWrongTypeIsNamed) {
  const auto types = [](const char* form, Type a, Type b) { return Planted{form, name(a), read_as(a, b)}; };
  expect_all_caught({types("m16n8k16.f16", Type::bf16, Type::bf16), types("m16n8k8.bf16", Type::f16, Type::f16),
                     types("sp.m16n8k16.bf16", Type::f16, Type::f16), types("m64n8k16.f16", Type::bf16, Type::bf16),
                     types("m16n8k32.e4m3", Type::e5m2, Type::e4m3), types("m64n8k32.e5m2", Type::e4m3, Type::e4m3),
                     types("m16n8k32.s8", Type::s8, Type::u8), types("m16n8k16.u8", Type::s8, Type::s8),
                     types("m8n8k32.s4", Type::u4, Type::s4)},
                    "dtype", 2);
}

TEST(Mutation, OtherArithmeticIsARoundingFault) {
  expect_all_caught({numerics("m16n8k16.f16", "alignment_bits", "24"),
                     numerics("m16n8k16.f16", "alignment_bits", "26"),
                     numerics("m16n8k8.tf32", "alignment_bits", "24"),
                     numerics("m16n8k8.bf16", "alignment_bits", "26"),
                     numerics("m16n8k16.f16.f16.f16", "alignment_bits", "24"),
                     numerics("m16n8k16.f16.f16.f16", "alignment_bits", "26"),
                     numerics("m64n8k32.e4m3", "alignment_bits", "12"),
                     numerics("m64n8k32.e5m2", "alignment_bits", "14"),
                     numerics("m16n8k16.bf16", "rounding", "rn"),
                     numerics("m16n8k8.f16.f16.f16", "rounding", "rz"),
                     numerics("m8n8k4.f64", "rounding", "rp"),
                     numerics("m16n8k8.f16", "cut", "down"),
                     numerics("m16n8k8.f16", "flushes_inputs", "yes"),
                     numerics("m16n8k8.bf16", "flushes_results", "yes"),
                     numerics("m8n8k4.f64", "flushes_inputs", "yes"),
                     numerics("m16n8k16.f16", "block_size", "8"),
                     numerics("m16n8k8.tf32", "block_size", "4"),
                     numerics("sp.m16n8k32.bf16", "block_size", "8"),
                     numerics("m64n8k32.e4m3", "block_size", "16"),
                     numerics("m16n8k16.bf16", "exponent_floor", "-132"),
                     numerics("m16n8k8.f16", "c_joins", "after"),
                     numerics("m16n8k8.bf16", "overflow", "largest_finite"),
                     numerics("m16n8k8.f16", "keeps_negative_zero", "yes"),
                     numerics("m16n8k8.f16", "nan", "0x7fc00000"),
                     numerics("m16n8k32.satfinite.s8", "clamp", "never")},
                    "rounding", 33);
}

TEST(Mutation, AStuckBitOnOneSmIsTracedToIt) {
  const std::vector<std::tuple<const char*, int, int>> faults{{"m16n8k16.f16", 0, 3},  {"m16n8k8.tf32", 22, 0},
                                                              {"m16n8k32.s8", 31, 7},  {"m8n8k4.f64", 5, 1},
                                                              {"m64n8k16.bf16", 9, 2}, {"ldmatrix.x4", 17, 5}};
  for (const auto& [form, bit, bad_sm] : faults) {
    SCOPED_TRACE(form);
    TamperingExecutor gpu([bit = bit, bad_sm = bad_sm](const Form&, std::span<Word> words, int sm) {
      for (Word& word : words) word |= sm == bad_sm ? Word{1} << bit : 0;
    });
    const Failure failure = caught(gpu, form, "one-sm");
    EXPECT_EQ(failure.sm, bad_sm);
    EXPECT_NE(failure.cause.find("SM " + std::to_string(bad_sm)), std::string::npos);
  }
}

TEST(Mutation, ABitStuckEverywhereIsNamed) {
  TamperingExecutor gpu([](const Form&, std::span<Word> words, int) {
    for (Word& word : words) word &= ~Word{1 << 12};
  });
  EXPECT_EQ(caught(gpu, "m16n8k16.f16", "stuck-bit").cause, "bit 12 of every output is stuck at 0.");
}

TEST(Mutation, AFaultThatDoesNotRepeatIsIntermittent) {
  TamperingExecutor gpu([calls = 0](const Form&, std::span<Word> words, int) mutable { words[9] ^= calls++ == 4; });
  const Mismatch first = caught(gpu, "m16n8k16.f16", "intermittent").first.value_or(Mismatch{});
  EXPECT_EQ(first.lane, 2);
  EXPECT_EQ(first.reg, 1);
  EXPECT_EQ(first.element, "D[0][5]");
  EXPECT_NE(first.expected, first.got);
}

}  // namespace
}  // namespace lw::validators
