#include <gtest/gtest.h>
#include <array>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/architectures.hpp>
#include <lanewise/reference/numbers.hpp>

namespace lw::reference {
namespace {

TEST(Words, AFieldLeavesItsNeighboursAndADoubleIsLowWordFirst) {
  std::array<Word, 3> words{0xffffffff};
  set_bits(words, 8, 4, 0x35);
  set_bits(words, 32, 64, 0x1111'2222'3333'4444);
  EXPECT_EQ(words, (std::array<Word, 3>{0xfffff5ff, 0x33334444, 0x11112222}));
  EXPECT_EQ(get_bits(words, 8, 4), 5U);
  EXPECT_EQ(get_bits(words, 32, 64), 0x1111'2222'3333'4444U);
}

TEST(UlpDistance, CountsThroughZeroAndSkipsIgnoredBits) {
  EXPECT_EQ(ulp_distance(Type::f16, 0x3c00, 0x3bfe), 2U);
  EXPECT_EQ(ulp_distance(Type::f16, 0x8001, 0x0002), 3U);
  EXPECT_EQ(ulp_distance(Type::tf32, 0x3f800000, 0x3f802000), 1U);
}

TEST(Parameters, EveryListedValueCanBeSet) {
  for (const NumericsRow& row : numerics_rows()) {
    for (const Parameter& parameter : parameters(row.numerics)) {
      Numerics numerics;
      for (const std::string& value : parameter_values(parameter.name))
        EXPECT_NO_THROW(set_parameter(numerics, parameter.name, value));
    }
  }
  EXPECT_EQ(parameter_values("rounding"), (std::vector<std::string>{"unspecified", "rn", "rz", "rm", "rp"}));
  EXPECT_TRUE(parameter_values("block_size").empty());
}

TEST(Rows, SayWhichFormsAreEmulated) {
  for (const char* text : {"m16n8k32.e4m3", "m16n8k64.s4"}) {
    EXPECT_FALSE(is_emulated(parse_form(text), {89})) << text;
    EXPECT_TRUE(is_emulated(parse_form(text), {90})) << text;
  }
  EXPECT_TRUE(is_emulated(parse_form("m8n8k4.f16"), {80}));
  EXPECT_FALSE(is_emulated(parse_form("m16n8k16.bf16"), {90}));
  EXPECT_FALSE(is_emulated(parse_form("m64n8k32.e4m3"), {90}));
}

}  // namespace
}  // namespace lw::reference
