// `gather` and `for_each`, compiled and then run in the emulator.
#include <gtest/gtest.h>

#include <lanewise/runtime/module.hpp>
#include <lanewise/runtime/toolkit/errors.hpp>

#include "emulated_gpu.hpp"

namespace lw {
namespace {

runtime::Binary compile_body(const std::string& body) {
  return runtime::compile({.text = R"(#include <lanewise/fragments/elements.cuh>
      #include <lanewise/ptx_atoms/atoms.cuh>
      using namespace lw;
      /// Like __half, it converts both to a float and to an integer.
      struct Half {
        float value;
        __device__ operator float() const { return value; }
        __device__ operator unsigned() const { return value; }
      };
      /// Every element is `given`. Writes the first register, what a visitor sees, and the register once doubled.
      template <class Fragment, class Value>
      __device__ void probe(Word*& out, Value given) {
        Fragment fragment = gather<Fragment>([&](Coord) { return given; });
        *out++ = fragment.reg[0];
        float seen = 0;
        for_each(static_cast<const Fragment&>(fragment), [&](Coord, float value) { seen = value; });
        *out++ = __float_as_uint(seen);
        for_each(fragment, [](Coord, auto& value) { value *= 2; });
        *out++ = fragment.reg[Fragment::size - 1];
      }
      extern "C" __global__ void kernel(Word* out) {)" +
                                   body + "}",
                           .target = {89}});
}

TEST(FragmentElements, AreValuesUnlessTheyAreUnsignedBits) {
  testing::EmulatedGpu gpu(89, 1);
  const runtime::Binary binary = compile_body(R"(
      probe<Atom<"m16n8k16.f16">::A>(out, Half{1.5F});
      probe<Atom<"m16n8k16.bf16">::B>(out, -1.5);
      probe<Atom<"m16n8k8.tf32">::A>(out, 1.5F - 0x1p-13F);
      probe<Atom<"m16n8k32.e4m3">::A>(out, 1.5F);
      probe<Atom<"m16n8k32.e5m2">::A>(out, -1.5F);
      probe<Atom<"m16n8k32.s8">::A>(out, -3);
      probe<Atom<"m16n8k32.s4">::A>(out, -3.0F);
      probe<Atom<"m16n8k16.f16">::A>(out, Word{0x3e00});
      Atom<"m16n8k16.f16">::B halves{{0x3c003c00, 0x3c003c00}};
      for_each(halves, [&](Coord, unsigned short bits) { *out = bits; });
      for_each(halves, [&](Coord at, float& value) { value = at.row == 0 ? 0.5F : value; });
      out[1] = halves.reg[0];)");
  const auto bits = [](float value) { return std::bit_cast<Word>(value); };
  const std::vector<Word> expected{0x3e003e00, bits(1.5),  0x42004200, 0xbfc0bfc0, bits(-1.5), 0xc040c040, 0x3fc00000,
                                   bits(1.5),  0x40400000, 0x3c3c3c3c, bits(1.5),  0x44444444, 0xbebebebe, bits(-1.5),
                                   0xc2c2c2c2, 0xfdfdfdfd, bits(-3),   0xfafafafa, 0xdddddddd, bits(-3),   0xaaaaaaaa,
                                   0x3e003e00, bits(1.5),  0x42004200, 0x3c00,     0x3c003800};
  const int count = static_cast<int>(expected.size());
  void* out = gpu.add({"out", {"u32", 32}, 1, count, Order::row, count, true, std::vector<std::uint8_t>(4L * count)});
  runtime::Module(gpu.device, binary).kernel("kernel").launch({}, out);
  for (int i = 0; i < count; ++i) EXPECT_EQ(gpu.at(out).get(i), expected[i]) << i;
}

TEST(FragmentElements, WhatCouldBeEitherIsOneCompileError) {
  for (const auto& [body, sentence] : {
           std::pair{R"(gather<Atom<"m16n8k16.f16">::A>([](Coord at) { return at.row; });)", "a value or bits"},
           {R"(Atom<"m16n8k16.bf16">::A a{}; for_each(a, [](Coord, int) {});)", "a value or bits"},
           {R"(gather<Atom<"ldmatrix.x1">::D>([](Coord) { return 1.0F; });)", "only as bits"},
           {R"(Atom<"ldmatrix.x1">::D d{}; for_each(d, [](Coord, float) {});)", "only as bits"},
       }) {
    try {
      compile_body(body);
      ADD_FAILURE() << "this compiled: " << body;
    } catch (const runtime::CompileError& error) {
      EXPECT_NE(error.log().find(sentence), std::string::npos) << error.log();
      EXPECT_NE(error.log().find("1 error detected"), std::string::npos) << error.log();
    }
  }
}

}  // namespace
}  // namespace lw
