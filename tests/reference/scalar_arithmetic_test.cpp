#include <gtest/gtest.h>
#include <cfenv>
#include <cmath>

#include <lanewise/reference/numbers.hpp>

namespace lw::reference {
namespace {

TEST(ScalarArithmetic, FlushingKeepsASubnormalsSign) {
  EXPECT_EQ(float_value(Type::f32, 0x80000001), -0x1p-149);
  EXPECT_EQ(flushed(Type::f32, 0x80000001), 0x80000000U);
  EXPECT_EQ(float_value(Type::f16, 0x0400, true), 0x1p-14);
}

TEST(ScalarArithmetic, RoundingToOddKeepsATieFromForming) {
  constexpr double tie = 1 + 0x1p-24;
  EXPECT_EQ(static_cast<float>(fused_to_odd(0x1p-50, 0x1p-50, tie, Rounding::rn)), 1 + 0x1p-23F);
  EXPECT_EQ(static_cast<float>(fused_to_odd(0x1p-50, -0x1p-50, tie, Rounding::rn)), 1);
}

TEST(ScalarArithmetic, ADirectionHoldsForOneFormula) {
  const auto third = +[](double x) { return x / 3; };
  EXPECT_EQ(directed(Rounding::rp, third, 1), std::nextafter(directed(Rounding::rm, third, 1), 1));
  EXPECT_EQ(std::fegetround(), FE_TONEAREST);
}

TEST(ScalarArithmetic, Tf32TiesGoAwayFromZero) {
  EXPECT_EQ(to_tf32_away(0xbf801000, false), 0xbf802000U);
  EXPECT_EQ(to_tf32_away(0x3f800fff, false), 0x3f800000U);
  EXPECT_EQ(to_tf32_away(0x7f7fffff, false), infinity(Type::tf32));
  EXPECT_EQ(to_tf32_away(0x7f7fffff, true), largest(Type::tf32));
}

}  // namespace
}  // namespace lw::reference
