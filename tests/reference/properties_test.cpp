#include <gtest/gtest.h>
#include <cmath>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/evaluator.hpp>
#include <lanewise/reference/trace.hpp>

#include "operands.hpp"

namespace lw::reference {
namespace {

using testing::RandomOperands;
using Style = RandomOperands::Style;

/// Every multiply but the wgmma of other widths, which differ in nothing else.
std::vector<Form> multiplies() {
  std::vector<Form> forms;
  std::ranges::copy_if(catalogue(), std::back_inserter(forms), [](const Form& form) {
    return form.family == Family::mma || (form.family == Family::wgmma && form.shape.n == 24);
  });
  return forms;
}

void expect_paths_agree(const Form& form, const Numerics& numerics, RandomOperands& random) {
  const Extent size = extent(form, Operand::d);
  for (const Style style : RandomOperands::styles) {
    const Matrices operands = random.draw(form, style);
    const Immediates immediates{.negate_a = can_negate(form) && style != Style::tiny,
                                .negate_b = can_negate(form) && style == Style::huge};
    const std::vector<Bits> d = multiply(form, numerics, operands, immediates);
    for (int i = 0; i < std::ssize(d); i += form.family == Family::wgmma ? 11 : 1) {
      const Coord at{i / size.cols % size.rows, i % size.cols, i / size.cols / size.rows};
      ASSERT_EQ(d[i], accumulate(form, numerics, dot_product(form, operands, at, immediates)))
          << spelling(form) << ", " << describe(numerics) << ", style " << static_cast<int>(style) << ", element " << i;
    }
  }
}

TEST(Multiply, FastAndPlainPathsAgreeOnEveryRow) {
  RandomOperands random;
  for (const Form& form : multiplies()) {
    std::vector<Numerics> seen;
    for (const Arch arch : targets(form)) {
      const Numerics numerics = numerics_for(form, arch);
      if (std::ranges::find(seen, numerics) != seen.end()) continue;
      seen.push_back(numerics);
      expect_paths_agree(form, numerics, random);
    }
  }
}

TEST(Multiply, EveryParameterMattersAndBothPathsHonourIt) {
  const std::tuple<const char*, const char*, const char*> changes[] = {
      {"m16n8k16.bf16", "block_size", "5"},
      {"m16n8k16.bf16", "alignment_bits", "24"},
      {"m16n8k16.bf16", "alignment_bits", "27"},
      {"m16n8k16.bf16", "alignment_bits", "40"},
      {"m16n8k16.bf16", "exponent_floor", "-100"},
      {"m16n8k16.bf16", "cut", "down"},
      {"m16n8k16.bf16", "cut", "nearest_even"},
      {"m16n8k16.bf16", "c_joins", "after"},
      {"m16n8k16.bf16", "result_bits", "22"},
      {"m16n8k16.bf16", "interleave", "1"},
      {"m16n8k16.bf16", "overflow", "largest_finite"},
      {"m16n8k16.bf16", "rounding", "rn"},
      {"m16n8k16.bf16", "rounding", "rp"},
      {"m16n8k16.bf16", "flushes_inputs", "yes"},
      {"m16n8k16.bf16", "flushes_results", "yes"},
      {"m16n8k16.bf16", "nan", "0xffc00000"},
      {"m16n8k8.f16.f16.f16.f16", "keeps_negative_zero", "yes"},
      {"m16n8k8.f16.f16.f16.f16", "rounding", "rz"},
      {"m64n8k32.e4m3", "widens_to_f16", "yes"},
      {"m8n8k4.f32.f16.f16.f32", "block_size", "3"},
      {"m8n8k4.f32.f16.f16.f32", "rounding", "rz"},
      {"m16n8k8.f64", "rounding", "rm"},
      {"m16n8k32.satfinite.s8", "clamp", "each_block"},
      {"m16n8k32.satfinite.s8", "clamp", "never"}};
  RandomOperands random;
  for (const auto& [text, parameter, value] : changes) {
    const Form form = parse_form(text);
    const Numerics original = numerics_for(form, {90});
    Numerics changed = original;
    set_parameter(changed, parameter, value);
    expect_paths_agree(form, changed, random);
    bool noticed = false;
    for (int round = 0; round < 60 && !noticed; ++round) {
      const Matrices operands = random.draw(form, RandomOperands::styles[round % std::size(RandomOperands::styles)]);
      noticed = multiply(form, original, operands) != multiply(form, changed, operands);
    }
    EXPECT_TRUE(noticed) << text << " " << parameter << "=" << value;
  }
}

/// Values of 0 and 1, and scale factors of 1 and 2, whose sums no accumulation can spoil.
Matrices exact_operands(const Form& form, RandomOperands& random) {
  Matrices operands = random.draw(form, Style::any_bits);
  for (const Operand operand : input_operands) {
    if (operand == Operand::metadata) continue;
    const int least = is_one_of(operand, Operand::scale_a, Operand::scale_b) ? 1 : 0;
    for (Bits& bits : operands[operand]) bits = encode(element_type(form, operand), least + static_cast<int>(bits & 1));
  }
  return operands;
}

TEST(Multiply, ExactSumsEqualTheTextbookProduct) {
  RandomOperands random;
  for (const Form& form : multiplies()) {
    const Matrices in = exact_operands(form, random);
    const std::vector<Bits> a = is_sparse(form) ? decompress(form, in.a, in.metadata) : in.a;
    const std::vector<Bits> d = multiply(form, numerics_for(form, first_arch(form)), in);
    const auto [m, n, k] = form.shape;
    const int scales = scales_per_row(form);
    for (int i = 0; i < std::ssize(d); i += 7) {
      double sum = decode(form.c, in.c[i]);
      for (int j = 0; j < k; ++j) {
        const double x = decode(form.a, a[i / n * k + j]);
        const double y = decode(form.b, in.b[(i / n / m * k + j) * n + i % n]);
        const double scale = scales == 0 ? 1
                                         : decode(form.scale, in.scale_a[i / n * scales + j / (k / scales)]) *
                                               decode(form.scale, in.scale_b[j / (k / scales) * n + i % n]);
        sum += form.bit_op == BitOp::xor_popc ? std::abs(x - y) : x * y * scale;
      }
      ASSERT_EQ(decode(form.d, d[i]), sum) << spelling(form) << ", element " << i;
    }
  }
}

TEST(Multiply, RefusesOperandsAndParametersThatDoNotFit) {
  const Form form = parse_form("m16n8k16.bf16");
  const Numerics numerics = numerics_for(form, {90});
  EXPECT_THROW(multiply(form, numerics, {}), BadInput);
  EXPECT_THROW(multiply(form, {.scheme = Scheme::integer}, zero_matrices(form)), BadInput);
  EXPECT_THROW(multiply(form, numerics, zero_matrices(form), {.negate_a = true}), BadInput);
  EXPECT_THROW(numerics_for(parse_form("ldmatrix.sync.aligned.m8n8.x1.shared.b16"), {90}), BadInput);
}

TEST(Rows, ParametersDescribeThemCompletely) {
  for (const NumericsRow& row : numerics_rows()) {
    Numerics rebuilt;
    for (const Parameter& parameter : parameters(row.numerics)) set_parameter(rebuilt, parameter.name, parameter.value);
    EXPECT_EQ(rebuilt, row.numerics) << describe(row.numerics);
  }
  Numerics numerics;
  EXPECT_THROW(set_parameter(numerics, "colour", "red"), BadInput);
  EXPECT_THROW(set_parameter(numerics, "block_size", "4x"), BadInput);
}

TEST(Rows, AnUnknownArchitectureGetsTheNearestOlderOnes) {
  const Form form = parse_form("m16n8k32.e4m3");
  EXPECT_FALSE(is_known({110}));
  EXPECT_EQ(row_for(form, {110}).arch.sm, 100);
  EXPECT_EQ(row_for(form, {150}).arch.sm, 120);
  EXPECT_EQ(basis_for(form, {150}), Basis::inferred);
  for (const Form& each : multiplies()) {
    for (const Arch arch : targets(each)) ASSERT_EQ(row_for(each, arch).arch, arch) << spelling(each);
  }
}

TEST(Sparsity, CompressionInvertsDecompression) {
  RandomOperands random;
  for (const Form& form : multiplies()) {
    if (!is_sparse(form)) continue;
    const Matrices operands = exact_operands(form, random);
    const std::vector<Bits> dense = decompress(form, operands.a, operands.metadata);
    const Compressed compressed = compress(form, dense);
    ASSERT_EQ(decompress(form, compressed.a, compressed.metadata), dense) << spelling(form);
  }
}

TEST(Sparsity, NamesTheChunkThatIsTooDense) {
  const Form form = parse_form("mma.sp.m16n8k16.bf16");
  std::vector<Bits> dense(256);
  dense[3 * 16 + 9] = dense[3 * 16 + 11] = 0x3f80;
  EXPECT_EQ(compress(form, dense).metadata[3 * 4 + 2], 0b1101);
  dense[3 * 16 + 8] = 0x3f80;
  try {
    compress(form, dense);
    FAIL();
  } catch (const BadInput& error) {
    EXPECT_NE(std::string(error.what()).find("row 3, columns 8 to 11"), std::string::npos) << error.what();
  }
}

TEST(Evaluator, UnpacksWhatItPackedOverJunk) {
  RandomOperands random;
  for (const Form& form : multiplies()) {
    const Evaluator evaluator(model_for(form, first_arch(form)),
                              plain_issue(form, {.selector = selector_count(form) - 1}));
    const Matrices operands = random.draw(form, Style::any_bits);
    RawOperands raw = evaluator.pack(operands);
    for (const Operand operand : input_operands) std::ranges::fill(raw[operand], ~Word{0});
    evaluator.pack(operands, raw);
    ASSERT_EQ(evaluator.unpack(raw), operands) << spelling(form);
    ASSERT_EQ(evaluator.unpack_d(evaluator.evaluate(raw)), evaluator.multiply(operands)) << spelling(form);
    if (selector_count(form) > 1) {
      ASSERT_EQ(raw.metadata[0], ~Word{0}) << spelling(form);
    }
  }
}

TEST(Evaluator, PutsElementsWhereTheIsaSays) {
  const Form form = parse_form("m16n8k16.f16");
  Matrices operands = zero_matrices(form);
  operands.a[9 * 16 + 11] = 0xabcd;
  EXPECT_EQ(Evaluator(model_for(form, {90}), {}).pack(operands).a[5 * 4 + 3], 0xabcd0000);

  const Form padded = parse_form("m16n8k32.kind::f8f6f4.f32.e2m1.e2m1.f32");
  operands = zero_matrices(padded);
  operands.a[1] = 0xf;
  EXPECT_EQ(Evaluator(model_for(padded, {120}), {}).pack(operands).a[0], 0x3c00);
}

TEST(Evaluator, ReadsSharedMemoryThroughDescriptors) {
  const Form form = parse_form("m64n64k16.bf16");
  const SharedTile a = shared_tile(64, 64, Type::bf16).swizzled(128);
  const SharedTile b = shared_tile(16, 64, Type::bf16).swizzled(64);
  const Issue issue{.accumulate = false,
                    .a = SharedSource{descriptor_of(a, Operand::a), Major::k},
                    .b = SharedSource{descriptor_of(b, Operand::b, a.bytes()), Major::mn}};
  const Evaluator evaluator(model_for(form, {90}), issue);
  RawOperands raw = evaluator.pack(zero_matrices(form));
  std::ranges::fill(raw.c, 0x7fffffff);
  raw.shared[a.offset({13, 10}) / 4] = encode(Type::bf16, 3);
  raw.shared[(a.bytes() + b.offset({10, 50})) / 4] = encode(Type::bf16, 5);
  std::vector<Bits> expected(std::size_t{64} * 64);
  expected[13 * 64 + 50] = encode(Type::f32, 15);
  EXPECT_EQ(evaluator.unpack_d(evaluator.evaluate(raw)), expected);
}

TEST(Evaluator, RefusesWhatCannotBeIssued) {
  Model model = model_for(parse_form("m16n8k16.f16"), {90});
  EXPECT_THROW(Evaluator(model, {.immediates = {.selector = 1}}), BadInput);
  EXPECT_THROW(Evaluator(model, {.b = SharedSource{}}), BadInput);
  EXPECT_THROW(Evaluator(model_for(parse_form("m64n8k16.f16"), {90}), {}), BadInput);
  EXPECT_THROW((void)Evaluator(model, {}).evaluate({}), BadInput);
  model.layouts[Operand::a].reg.basis[0] = row(1);
  EXPECT_THROW(Evaluator(model, {}), BadInput);
}

}  // namespace
}  // namespace lw::reference
