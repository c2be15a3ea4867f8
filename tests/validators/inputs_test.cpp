// Each input class holds what its name promises.
#include <gtest/gtest.h>
#include <cmath>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/trace.hpp>
#include <lanewise/validators/harness/inputs.hpp>

namespace lw::validators {
namespace {

using reference::Bits;

/// The share of results for which `holds(result, dot product)`.
template <class Predicate>
double share(const Form& form, InputClass inputs, Predicate holds) {
  constexpr int trials = 100;
  const reference::Numerics numerics = reference::numerics_for(form, first_arch(form).sm > 90 ? Arch{120} : Arch{90});
  support::Random random(7);
  int count = 0;
  for (int i = 0; i < trials; ++i) {
    const reference::Matrices operands = generate(form, inputs, random);
    for (int column = 0; column < 4; ++column) {
      const reference::DotProduct dot = reference::dot_product(form, operands, {column, column});
      count += holds(reference::accumulate(form, numerics, dot), dot) ? 1 : 0;
    }
  }
  return count / (4.0 * trials);
}

TEST(Inputs, SmallIntegersSumExactly) {
  for (const char* name : {"m16n8k16.f16.f16.f16", "m16n8k8.bf16", "m64n8k32.f16.e5m2.e5m2", "sp.m16n8k64.e4m3",
                           "m16n8k32.kind::f8f6f4.e2m1", "m16n8k64.kind::mxf4.e2m1.ue8m0"}) {
    const Form form = parse_form(name);
    const auto exact = [&](Bits d, const auto& dot) {
      return reference::decode(form.d, d) == reference::exact_sum(form, dot).value;
    };
    EXPECT_EQ(share(form, InputClass::small_integers, exact), 1) << name;
  }
}

TEST(Inputs, EdgeClassesReachTheirEdges) {
  for (const char* name : {"m16n8k16.f16.f16.f16", "m16n8k16.bf16", "m16n8k8.tf32", "m8n8k4.f64"}) {
    SCOPED_TRACE(name);
    const Form form = parse_form(name);
    const auto results = [&](InputClass inputs, auto holds) {
      return share(form, inputs, [&](Bits d, const auto&) { return holds(reference::decode(form.d, d)); });
    };
    const double least_normal = std::ldexp(1, reference::least_exponent(form.d));
    EXPECT_GT(results(InputClass::subnormals, [&](double d) { return d != 0 && std::abs(d) < least_normal; }), 0.1);
    EXPECT_GT(results(InputClass::overflow, [](double d) { return std::isinf(d); }), 0.05);
    EXPECT_GT(results(InputClass::overflow, [](double d) { return std::isfinite(d); }), 0.2);
    EXPECT_GT(results(InputClass::nan_and_infinity, [](double d) { return std::isnan(d); }), 0.1);
    EXPECT_GT(results(InputClass::nan_and_infinity, [](double d) { return std::isinf(d); }), 0.05);
    EXPECT_GT(results(InputClass::signed_zeros, [](double d) { return d == 0; }), 0.5);
    EXPECT_EQ(results(InputClass::normal, [](double d) { return std::isfinite(d); }), 1);
  }
}

TEST(Inputs, TiesLieHalfwayAndCancellationCancels) {
  const Form form = parse_form("m16n8k16.f16.f16.f16");
  const auto halfway = [&](Bits d, const auto& dot) {
    const double exact = reference::exact_sum(form, dot).value;
    return std::abs(exact - reference::decode(form.d, d)) == std::ldexp(1, std::ilogb(exact) - 11);
  };
  EXPECT_GT(share(form, InputClass::ties, halfway), 0.03);

  const auto cancels = [&](Bits, const reference::DotProduct& dot) {
    double largest = 0;
    for (const auto& p : dot.products) {
      largest = std::max(largest, std::abs(reference::decode(form.a, p.a) * reference::decode(form.b, p.b)));
    }
    return std::abs(reference::exact_sum(form, dot).value) < largest / 256;
  };
  EXPECT_GT(share(form, InputClass::cancellation, cancels), 0.3);
}

TEST(Inputs, IntegerOverflowSaturatesSometimes) {
  const Form form = parse_form("m16n8k32.satfinite.s8");
  const double saturated =
      share(form, InputClass::overflow, [](Bits d, auto&) { return d == 0x7fffffff || d == 0x80000000; });
  EXPECT_GT(saturated, 0.02);
  EXPECT_LT(saturated, 0.8);
}

}  // namespace
}  // namespace lw::validators
