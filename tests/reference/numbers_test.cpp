#include <gtest/gtest.h>
#include <bit>
#include <cmath>
#include <random>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/numbers.hpp>

namespace lw::reference {
namespace {

constexpr Type small_floats[] = {Type::f16,  Type::bf16, Type::e4m3,  Type::e5m2, Type::e3m2,
                                 Type::e2m3, Type::e2m1, Type::ue8m0, Type::ue4m3};

TEST(Numbers, RangesAreThoseOfTheFormats) {
  const std::tuple<Type, double, double> ranges[] = {{Type::f16, 0x1p-24, 65504},
                                                     {Type::bf16, 0x1p-133, 0x1.fep127},
                                                     {Type::e4m3, 0x1p-9, 448},
                                                     {Type::e5m2, 0x1p-16, 57344},
                                                     {Type::e3m2, 0.0625, 28},
                                                     {Type::e2m3, 0.125, 7.5},
                                                     {Type::e2m1, 0.5, 6},
                                                     {Type::ue4m3, 0x1p-9, 448},
                                                     {Type::ue8m0, 0x1p-126, 0x1p127},
                                                     {Type::s4, 1, 7},
                                                     {Type::u8, 1, 255},
                                                     {Type::f32, 0x1p-149, 0x1.fffffep127}};
  for (const auto& [type, second, most] : ranges) {
    EXPECT_EQ(decode(type, 1), second) << name(type);
    EXPECT_EQ(decode(type, largest(type)), most) << name(type);
  }
  EXPECT_EQ(decode(Type::s4, 8), -8);
  EXPECT_EQ(decode(Type::ue8m0, 0), 0x1p-127);
}

TEST(Numbers, EveryPatternSurvivesARoundTrip) {
  for (const Type type : small_floats) {
    for (Bits pattern = 0; pattern <= low_bits(bits(type)); ++pattern) {
      const double value = decode(type, pattern);
      ASSERT_EQ(encode(type, value), std::isnan(value) ? canonical_nan(type) : pattern) << name(type);
    }
  }
}

TEST(Numbers, TiesGoToEvenAndTheirNeighboursDoNot) {
  for (const Type type : small_floats) {
    if (type == Type::ue8m0) continue;
    for (Bits below = 0; below < largest(type); ++below) {
      const double tie = (decode(type, below) + decode(type, below + 1)) / 2;
      ASSERT_EQ(encode(type, tie), below + below % 2) << name(type);
      ASSERT_EQ(encode(type, std::nextafter(tie, 0)), below) << name(type);
      ASSERT_EQ(encode(type, std::nextafter(tie, INFINITY)), below + 1) << name(type);
    }
  }
}

TEST(Numbers, F32AgreesWithTheHost) {
  std::mt19937_64 random(1);  // NOLINT(*-random-generator-seed)
  for (int i = 0; i < 20000; ++i) {
    const double value = std::ldexp(static_cast<double>(random()) - 0x1p63, static_cast<int>(random() % 280) - 218);
    ASSERT_EQ(encode(Type::f32, value), std::bit_cast<Word>(static_cast<float>(value))) << value;
  }
}

TEST(Numbers, Edges) {
  EXPECT_EQ(encode(Type::f16, 65519.9), 0x7bff);
  EXPECT_EQ(encode(Type::f16, 65520), 0x7c00);
  EXPECT_EQ(encode(Type::e4m3, -1e9), 0xfe);
  EXPECT_EQ(encode(Type::tf32, 1 + 0x1p-11 + 0x1p-20), 0x3f802000);
  EXPECT_EQ(decode(Type::tf32, 0x7f800001), INFINITY);
  EXPECT_EQ(encode(Type::s4, -3), 13);
  EXPECT_EQ(decimal(Type::f32, encode(Type::f32, 0.1)), "0.1");
  EXPECT_EQ(decimal(Type::f16, encode(Type::f16, 56.25)), "56.25");
  EXPECT_EQ(hex(Type::f16, 0x3c), "0x003c");
}

TEST(Numbers, RefusesWhatATypeCannotHold) {
  EXPECT_THROW(encode(Type::s8, 128), BadInput);
  EXPECT_THROW(encode(Type::u4, 1.5), BadInput);
  EXPECT_THROW(encode(Type::s32, NAN), BadInput);
  EXPECT_THROW(encode(Type::e2m1, NAN), BadInput);
  EXPECT_THROW(encode(Type::ue8m0, 0), BadInput);
  EXPECT_THROW(encode(Type::ue4m3, -1), BadInput);
}

}  // namespace
}  // namespace lw::reference
