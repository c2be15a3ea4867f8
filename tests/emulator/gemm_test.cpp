// The project's own GEMM, from `Plan` down, on an emulated GPU: so a change to it is tested without a real one.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <algorithm>
#include <cmath>
#include <numbers>

#include <lanewise/debug/check/report.hpp>
#include <lanewise/gemm/predict.hpp>
#include <lanewise/validators/gemm/bits.hpp>
#include <lanewise/validators/gemm/tensors.hpp>
#include <lanewise/validators/gemm/verifier.hpp>

#include "emulated_gpu.hpp"

namespace lw::gemm {
namespace {

struct Case {
  const char* name;
  const char* flags;  ///< As `lanewise gemm` takes them.
  Problem problem;
  std::size_t least_launches = 1;  ///< Shows that the case reaches the kernels that it is meant to.
  int sm = 90;
  int sm_count = 2;
};

void PrintTo(const Case& one, std::ostream* out) { *out << one.name; }  // NOLINT(readability-identifier-naming)

std::vector<Case> cases() {
  using enum Type;
  using enum Order;
  const Fusion sample{.source = validators::sample_functors,
                      .epilogue = validators::sample_epilogue,
                      .inputs = {{f32, Spread::per_row}, {Type::none, Spread::matrix}}};
  // clang-format off
  return {
      {"wgmma", "--pipeline wgmma --partition persistent --store tma", {136, 72, 104}},
      {"pingpong", "--pipeline pingpong --partition persistent", {200, 136, 104}},
      {"mma", "--pipeline mma --partition grouped --store staged", {136, 72, 104}},
      {"simt", "--pipeline simt --partition plain", {72, 40, 36, f32}},
      {"registers", "--pipeline registers", {.m = 72, .n = 40, .k = 104, .fusion = {.a_count = 2, .b_count = 2}}},
      {"ampere_transposed", "--pipeline mma --partition grouped --store direct", {72, 136, 200, f16, col, row}, 1, 80},
      {"turing", "", {72, 136, 104, f16, col, row}, 1, 75},
      {"turing_int8_to_bf16", "", {.m = 40, .n = 72, .k = 160, .type = s8, .out = bf16}, 1, 75},
      {"cluster_whose_ring_wraps", "--pipeline wgmma --block 128x128x64 --stages 3 --cluster 2x1 --partition persistent", {264, 72, 200, f16, col, row}},
      {"split_k", "--pipeline wgmma --partition split_k --splits 3", {72, 72, 328}, 2},
      {"split_k_fused", "--pipeline mma --partition split_k --splits 2", {.m = 40, .n = 72, .k = 200, .fusion = {.bias = true, .activation = Activation::gelu}}, 2, 80},
      {"split_k_atomic", "--pipeline wgmma --partition split_k_atomic --splits 3", {.m = 72, .n = 72, .k = 328, .out = f32}, 2},
      {"stream_k", "--pipeline wgmma --block 64x64x64 --partition stream_k", {136, 56, 328}},
      {"stream_k_in_a_cluster", "--pipeline wgmma --block 64x64x64 --cluster 2x1 --partition stream_k", {72, 136, 520}, 1, 90, 4},
      {"stream_k_three_parts", "--pipeline pingpong --block 64x32x64 --stages 12 --partition stream_k", {40, 24, 1800}, 1, 90, 3},
      {"held_strips", "--pipeline wgmma --block 128x128x64 --cluster 1x1 --partition persistent", {264, 136, 200}},
      {"held_sums", "--pipeline wgmma --block 128x128x64 --cluster 1x2 --partition persistent", {.m = 136, .n = 136, .k = 264, .beta = 1, .fusion = {.bias = true}}},
      {"held_wide_sums", "--pipeline wgmma --block 128x64x128 --warp 128x64x128 --cluster 1x1 --partition persistent", {216, 100, 272, s8}, 1, 90, 1},
      {"whole_lines_fused", "--pipeline wgmma --block 64x96x64 --cluster 1x1x2", {.m = 72, .n = 104, .k = 136, .out = f32, .beta = 1, .fusion = sample}},
      {"residual_beside_an_odd_pitch", "--pipeline wgmma --block 64x64x64 --cluster 1x1", {.m = 40, .n = 72, .k = 72, .ldc = 73, .beta = 1, .fusion = {.residual = true}}},
      {"fp8_in_two_halves", "--pipeline wgmma --block 256x64x128 --warp 128x64x128 --partition persistent", {200, 40, 272, e4m3}},
      {"stream_k_f64", "--pipeline mma --block 64x64x16 --partition stream_k", {136, 24, 72, f64}, 1, 80},
      {"repacked_odd_sizes", "--pipeline wgmma --store staged", {67, 45, 77}, 2},
      {"repacked_transposed_fp8", "--pipeline wgmma", {.m = 80, .n = 48, .k = 160, .type = e4m3, .a_order = col, .b_order = row, .scaled = true}, 2},
      {"int8_direct", "--pipeline wgmma --store direct", {72, 40, 160, s8}},
      {"tf32_batches", "--pipeline wgmma", {.m = 40, .n = 24, .k = 40, .type = tf32, .batches = 3}},
      {"ragged_batches_by_tma", "--pipeline wgmma --block 128x64x64 --cluster 1x1 --store tma", {.m = 85, .n = 72, .k = 72, .batches = 3}},
      {"exchanged_batches_with_gaps", "--pipeline pingpong --block 64x32x64 --operands exchanged --store tma", {.m = 37, .n = 72, .k = 64, .ldd = 80, .beta = 1, .batches = 2, .stride_d = 38L * 80}},
      {"batches_filled_past_k", "--pipeline wgmma --block 128x128x64 --stages 2 --cluster 2x1", {.m = 136, .n = 56, .k = 141, .a_order = col, .b_order = row, .batches = 2}},
      {"part_of_a_slab", "--pipeline pingpong --block 64x88x128 --stages 2 --cluster 1x2", {.m = 72, .n = 200, .k = 296, .b_order = row}},
      {"alpha_beta", "--pipeline wgmma --store tma", {.m = 72, .n = 72, .k = 72, .ldd = 80, .alpha = 0.5, .beta = -2}},
      {"gelu_beside_unloaded_rows", "--pipeline wgmma --block 64x16x64", {.m = 9, .n = 8, .k = 64, .fusion = {.activation = Activation::gelu}}},
      {"bias_gelu_tanh_residual", "--pipeline pingpong", {.m = 136, .n = 72, .k = 72, .fusion = {.bias = true, .activation = Activation::gelu_tanh, .residual = true}}},
      {"own_functor", "--pipeline mma", {.m = 40, .n = 40, .k = 40, .fusion = sample}},
      {"exchanged", "--pipeline wgmma --block 128x40x64 --operands exchanged --partition persistent", {75, 136, 104}},
      {"exchanged_held_strips", "--pipeline wgmma --block 128x136x64 --cluster 1x2 --operands exchanged --partition persistent", {.m = 150, .n = 264, .k = 136, .b_order = row}},
      {"exchanged_fused", "--pipeline pingpong --block 64x32x64 --operands exchanged", {.m = 70, .n = 136, .k = 72, .beta = 1, .fusion = sample}},
      {"exchanged_direct", "--pipeline wgmma --block 64x24x32 --operands exchanged --partition stream_k", {.m = 29, .n = 67, .k = 168, .type = tf32, .a_order = col}, 2},
      {"exchanged_split_k", "--pipeline wgmma --block 64x16x64 --operands exchanged --splits 2", {.m = 13, .n = 72, .k = 200, .batches = 2, .fusion = {.bias = true}}, 2},
      {"split_in_a_cluster", "--pipeline wgmma --block 128x128x64 --cluster 1x1x2", {136, 104, 200}},
      {"split_in_three_exchanged", "--pipeline wgmma --block 64x56x64 --cluster 1x1x3 --operands exchanged", {.m = 50, .n = 88, .k = 264, .fusion = {.bias = true, .activation = Activation::relu}}, 1, 90, 3},
      {"split_beside_multicast", "--pipeline wgmma --block 64x32x128 --cluster 2x1x2 --stages 2 --store direct", {72, 40, 656, s8}, 1, 90, 4},
      {"split_fp8_staged", "--pipeline wgmma --block 64x48x128 --cluster 1x1x4 --store staged", {20, 45, 400, e4m3}, 1, 90, 4},
      {"split_empty_k", "--pipeline wgmma --block 64x32x64 --cluster 1x1x2 --operands exchanged", {.m = 40, .n = 72, .k = 0, .beta = 1}},
      {"f32tc", "--pipeline wgmma --block 64x32x64 --cluster 1x1x2", {.m = 40, .n = 24, .k = 260, .type = f32, .b_order = row, .alpha = 0.3, .f32tc = true}, 4},
      {"f32tc_on_turing", "--block 32x64x64 --splits 2", {.m = 20, .n = 24, .k = 257, .type = f32, .f32tc = true}, 4, 75},
      {"sparse", "--pipeline wgmma --block 128x24x128 --cluster 1x1", {.m = 30, .n = 136, .k = 200, .b_order = row, .sparse = true}, 2},
      {"sparse_fp8_row_scales", "--pipeline wgmma --block 64x16x256 --cluster 2x1", {.m = 16, .n = 56, .k = 272, .type = e5m2, .b_type = e4m3, .scaling = Scaling::row, .sparse = true}, 2},
      {"block_scales", "--pipeline wgmma --block 128x64x128 --warp 128x64x128 --cluster 1x1", {.m = 72, .n = 136, .k = 272, .type = e4m3, .scaling = Scaling::block}},
      {"block_scales_exchanged", "--pipeline wgmma --block 64x16x256 --operands exchanged --cluster 1x1", {.m = 20, .n = 136, .k = 304, .type = e4m3, .batches = 2, .scaling = Scaling::block}},
      {"block_scales_on_ada", "--block 32x64x64 --partition grouped", {.m = 40, .n = 136, .k = 144, .type = e4m3, .scaling = Scaling::block}, 1, 89},
      {"gated", "--pipeline wgmma --block 64x64x64 --cluster 1x1", {.m = 40, .n = 112, .k = 72, .fusion = {.bias = true, .activation = Activation::silu, .gated = true}}},
      {"gated_in_a_cluster", "--pipeline wgmma --block 64x32x64 --cluster 2x1", {.m = 72, .n = 54, .k = 72, .alpha = 0.3, .fusion = {.activation = Activation::gelu, .gated = true}}},
      {"gated_narrow_strips", "--pipeline mma --block 32x32x32 --warp 16x16x32 --store staged", {.m = 40, .n = 48, .k = 40, .fusion = {.gated = true}}},
      {"gated_on_ampere", "--block 64x64x64", {.m = 40, .n = 112, .k = 72, .b_order = row, .fusion = {.bias = true, .gated = true}}, 2, 80},
      {"tcgen05", "--pipeline tcgen05 --block 128x48x64 --cluster 1x1 --stages 2 --partition persistent", {.m = 72, .n = 136, .k = 136, .beta = 1}, 1, 100, 1},
      {"tcgen05_pair", "--pipeline tcgen05 --block 128x16x128 --cluster 2x1 --stages 2 --partition persistent", {136, 40, 272, e4m3}, 1, 100},
      {"empty_k", "", {.m = 40, .n = 40, .k = 0, .beta = 1, .fusion = {.activation = Activation::silu}}},
  };
  // clang-format on
}

double activate(Activation activation, double x) {
  switch (activation) {
    case Activation::relu:
      return std::max(x, 0.0);
    case Activation::gelu:
      return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case Activation::gelu_tanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::silu:
      return x / (1 + std::exp(-x));
    default:
      return x;
  }
}

/// A problem's tensors on the emulated GPU, and the D that they should give.
class Tensors {
 public:
  Tensors(testing::EmulatedGpu& gpu, const Problem& problem, std::size_t workspace_bytes)
      : gpu_(gpu), problem_(problem), inputs_(inputs_of(problem)) {
    // These names have each element of D judged by its products too, which takes a single kernel and no epilogue.
    const bool plain = workspace_bytes == 0 && problem.fusion == Fusion{} && problem.alpha == 1 && problem.beta == 0 &&
                       problem.batches == 1 && problem.k > 0 && !problem.scaled && problem.scaling == Scaling::tensor &&
                       !problem.sparse;
    arguments.a = add(plain ? "A" : "left", Operand::a);
    arguments.b = add(plain ? "B" : "right", Operand::b);
    arguments.d = add(plain ? "D" : "result", Operand::d);
    if (problem.beta != 0) arguments.c = add("addend", Operand::c);
    for (int i = 1; i < problem.fusion.a_count; ++i) arguments.more_a[i - 1] = add(fmt::format("A{}", i), Operand::a);
    for (int i = 1; i < problem.fusion.b_count; ++i) arguments.more_b[i - 1] = add(fmt::format("B{}", i), Operand::b);
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      arguments.inputs[i] = add(fmt::format("input{}", i), inputs_[i].type, matrix_of(problem, inputs_[i]));
    if (problem.fusion.bias) arguments.bias = arguments.inputs[0];
    if (problem.fusion.residual) arguments.residual = arguments.inputs[inputs_.size() - 1];
    if (problem.scaled) arguments.scale_a = static_cast<float*>(add("scale", Type::f32, {nullptr, 4, 1, 1}));
    if (problem.scaling != Scaling::tensor) {
      arguments.scale_a = static_cast<float*>(add("scale_a", Type::f32, scales_of(problem, Operand::a)));
      arguments.scale_b = static_cast<float*>(add("scale_b", Type::f32, scales_of(problem, Operand::b)));
    }
    arguments.workspace = room("workspace", workspace_bytes);
    if (problem.sparse) prune();
  }

  /// As a plan takes them.
  [[nodiscard]] Arguments compressed() {
    if (!problem_.sparse) return arguments;
    void* const weights = room("weights", compressed_bytes(problem_));
    compress(gpu_.device, problem_, arguments.b, weights);
    Arguments changed = arguments;
    changed.b = weights;
    return changed;
  }

  [[nodiscard]] double got(int batch, int row, int col) const {
    return value(Operand::d, arguments.d, batch, row, col);
  }

  /// The expected D of one batch, row-major.
  [[nodiscard]] std::vector<double> expected(int batch) const {
    const std::vector<double> a = factor(Operand::a, batch);
    const std::vector<double> b = factor(Operand::b, batch);
    std::vector<double> d;
    for (int row = 0; row < problem_.m; ++row) {
      for (int col = 0; col < problem_.n; ++col) {
        const double* left = a.data() + 1L * row * problem_.k;
        const double* right = b.data() + 1L * col * problem_.k;
        double sum = 0;
        for (int k = problem_.k; k > 0; --k) sum += *left++ * *right++;
        d.push_back(finish(sum, batch, row, col));
      }
      if (!problem_.fusion.gated) continue;
      const std::size_t up = d.size() - problem_.d_cols();
      for (std::size_t i = up; i < d.size(); ++i)
        d[i - problem_.d_cols()] = activate(problem_.fusion.activation, d[i - problem_.d_cols()]) * d[i];
      d.resize(up);
    }
    return d;
  }

  Arguments arguments;

 private:
  static std::vector<std::uint8_t> poison(std::size_t size) { return std::vector<std::uint8_t>(size, 0xff); }

  void* room(const std::string& name, std::size_t bytes) {
    const int size = std::max(static_cast<int>(bytes), 1);
    return gpu_.add({name, {}, 1, size, Order::row, size, true, poison(size)});
  }

  /// Every pattern of two, and of one, comes up.
  void prune() {
    for (int col = 0; col < problem_.n; ++col) {
      for (int k = 0; k < problem_.k; ++k) {
        const int pattern = col + 5 * (k / 4);
        if (k % 4 == pattern % 4 || k % 4 == pattern / 4 % 4) continue;
        gpu_.at(arguments.b).set(problem_.b_order == Order::col ? col * problem_.k + k : k * problem_.n + col, 0);
      }
    }
  }

  [[nodiscard]] double scale(Operand operand, int batch, int line, int k) const {
    if (problem_.scaling == Scaling::tensor) return 1;
    const bool is_a = operand == Operand::a;
    const GlobalMatrix scales = scales_of(problem_, operand, is_a ? arguments.scale_a : arguments.scale_b);
    if (problem_.scaling == Scaling::row) return value(scales, batch, line, line);
    return value(scales, batch, is_a ? line : line / 128, k / 128);
  }

  [[nodiscard]] Order order_of(Operand operand) const {
    return operand == Operand::a ? problem_.a_order : operand == Operand::b ? problem_.b_order : Order::row;
  }

  void* add(const std::string& name, Operand operand) {
    return add(name, problem_.type_of(operand), matrix_of(problem_, operand), order_of(operand), operand == Operand::d);
  }

  /// Batches are stacked as more lines.
  void* add(const std::string& name, Type type, const GlobalMatrix& matrix, Order order = Order::row,
            bool is_output = false) {
    const long long pitch = std::max<long long>(matrix.pitch_bytes, bytes(type));
    const int lines = std::max(static_cast<int>(ceil_div<long long>(bytes_of(matrix, problem_.batches), pitch)), 1);
    emulator::Buffer buffer{name,     emulator::ElementType::named(lw::name(type)).value_or(emulator::ElementType{}),
                            lines,    std::max(matrix.line_elements, 1),
                            order,    static_cast<int>(pitch / bytes(type)),
                            is_output};
    if (order == Order::col) std::swap(buffer.rows, buffer.cols);
    if (is_output) buffer.bytes = poison(buffer.size_bytes());
    buffer.grow(buffer.size_bytes());
    return gpu_.add(std::move(buffer));
  }

  [[nodiscard]] double value(const GlobalMatrix& matrix, int batch, int line, int along) const {
    const emulator::Buffer& buffer = gpu_.at(matrix.data);
    const long long start = batch * matrix.batch_bytes + (matrix.lines > 1 ? line : 0) * matrix.pitch_bytes;
    return buffer.type.decode(buffer.get(start * 8 / buffer.type.bits + (matrix.line_elements > 1 ? along : 0)));
  }

  [[nodiscard]] double value(Operand operand, const void* data, int batch, int row, int col) const {
    if (order_of(operand) == Order::col) std::swap(row, col);
    return value(matrix_of(problem_, operand, data), batch, row, col);
  }

  /// The sum of A's tensors, or B's, with k contiguous.
  [[nodiscard]] std::vector<double> factor(Operand operand, int batch) const {
    const bool is_a = operand == Operand::a;
    std::vector<double> sums(std::size_t{1} * (is_a ? problem_.m : problem_.n) * problem_.k);
    const auto accumulate = [&](const void* data) {
      for (int i = 0; data != nullptr && i < std::ssize(sums); ++i) {
        const int line = i / problem_.k;
        const int k = i % problem_.k;
        sums[i] += value(operand, data, batch, is_a ? line : k, is_a ? k : line) * scale(operand, batch, line, k);
      }
    };
    accumulate(is_a ? arguments.a : arguments.b);
    for (const void* more : is_a ? arguments.more_a : arguments.more_b) accumulate(more);
    return sums;
  }

  [[nodiscard]] double finish(double sum, int batch, int row, int col) const {
    const Fusion& fusion = problem_.fusion;
    const auto input = [&](std::size_t i) {
      return value(matrix_of(problem_, inputs_[i], arguments.inputs[i]), batch, row, col);
    };
    double x = problem_.alpha * sum * (problem_.scaled ? gpu_.at(arguments.scale_a).value(0, 0) : 1);
    if (problem_.beta != 0) x += problem_.beta * value(Operand::c, arguments.c, batch, row, col);
    if (fusion.epilogue.empty())
      return activate(fusion.gated ? Activation::none : fusion.activation, x + (fusion.bias ? input(0) : 0)) +
             (fusion.residual ? input(inputs_.size() - 1) : 0);
    for (std::size_t i = 0; i < inputs_.size(); ++i) x += static_cast<double>(i + 1) * input(i);
    return std::abs(x);
  }

  testing::EmulatedGpu& gpu_;
  Problem problem_;
  std::vector<Input> inputs_;
};

using OwnGemm = ::testing::TestWithParam<Case>;

TEST_P(OwnGemm, RunsCleanAndGivesTheProduct) {
  const Case& one = GetParam();
  const Problem& problem = one.problem;
  testing::EmulatedGpu gpu(one.sm, one.sm_count);
  const Plan plan(gpu.device, problem, parse_choice(one.flags));
  SCOPED_TRACE(plan.name());
  Tensors tensors(gpu, problem, plan.workspace_bytes());
  plan.run(tensors.compressed());

  const validators::BitCheck bits = validators::check_bits(plan, tensors.arguments, 1);
  EXPECT_EQ(bits.failure, "");
  EXPECT_EQ(bits.compared == 0, why_unpredictable(plan.config(), problem).has_value());
  EXPECT_GE(gpu.launches.size(), one.least_launches);
  for (const debug::KernelReport& report : gpu.launches)
    EXPECT_FALSE(has_errors(report.findings)) << debug::to_text(report, false);
  const validators::GemmErrorBound bound = validators::gemm_error_bound(problem);
  for (int batch = 0; batch < problem.batches; ++batch) {
    const std::vector<double> expected = tensors.expected(batch);
    for (int i = 0; i < std::ssize(expected); ++i) {
      ASSERT_NEAR(tensors.got(batch, i / problem.d_cols(), i % problem.d_cols()), expected[i],
                  bound.relative * std::abs(expected[i]) + bound.absolute)
          << fmt::format("D[{}][{}] of batch {}", i / problem.d_cols(), i % problem.d_cols(), batch);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, OwnGemm, ::testing::ValuesIn(cases()), ::testing::PrintToStringParamName());

TEST(OwnGemmBits, OneWrongLastBitIsFound) {
  const Problem problem{.m = 16, .n = 16, .k = 64, .out = Type::f32};
  testing::EmulatedGpu gpu(90, 1);
  const Plan plan(gpu.device, problem);
  const Tensors tensors(gpu, problem, plan.workspace_bytes());
  plan.run(tensors.arguments);
  emulator::Buffer& d = gpu.at(tensors.arguments.d);
  d.set(3 * 16 + 5, d.get(3 * 16 + 5) ^ 1);
  EXPECT_TRUE(validators::check_bits(plan, tensors.arguments, 1).failure.starts_with("D[3][5] is"));
}

TEST(OwnGemmInvariant, ARowKeepsItsBitsWhateverTheRowsAndTheSms) {
  // A sum of 20 binades shows any change of order.
  const auto first_row = [](int m, int sms, bool invariant, const char* flags) {
    const Problem problem{.m = m, .n = 16, .k = 512, .out = Type::f32, .invariant = invariant};
    testing::EmulatedGpu gpu(90, sms);
    const Plan plan(gpu.device, problem, parse_choice(flags));
    const Tensors tensors(gpu, problem, plan.workspace_bytes());
    const auto element = [](int i) { return reference::encode(Type::bf16, std::ldexp(std::sin(i), i % 11)); };
    for (int i = 0; i < problem.k; ++i) gpu.at(tensors.arguments.a).set(i, element(3 * i));
    for (int i = 0; i < problem.k * problem.n; ++i) gpu.at(tensors.arguments.b).set(i, element(i));
    plan.run(tensors.arguments);
    std::vector<double> row(problem.n);
    for (int col = 0; col < problem.n; ++col) row[col] = tensors.got(0, 0, col);
    return row;
  };
  const std::vector<double> alone = first_row(1, 132, true, "");
  EXPECT_EQ(first_row(70, 1, true, "--block 64x16x64"), alone);
  EXPECT_NE(first_row(1, 2, false, "--block 64x16x64 --cluster 1x1x2"), alone);
  EXPECT_THROW(first_row(1, 2, true, "--block 64x16x64 --cluster 1x1x2"), BadInput);
}

TEST(OwnGemmF32tc, LeavesWhatItWouldSpoilToTheCudaCores) {
  const Problem problem{.m = 2, .n = 8, .k = 256, .type = Type::f32, .f32tc = true};
  testing::EmulatedGpu gpu(90, 1);
  const Plan plan(gpu.device, problem);
  const Tensors tensors(gpu, problem, plan.workspace_bytes());
  gpu.at(tensors.arguments.a).set(7, std::bit_cast<Word>(0x1.234568p-40F));
  for (int k = 0; k < problem.k; ++k) gpu.at(tensors.arguments.b).set(k, std::bit_cast<Word>(k == 7 ? 0x1p40F : 0));
  plan.run(tensors.arguments);
  EXPECT_EQ(tensors.got(0, 0, 0), 0x1.234568p0);
  EXPECT_EQ(validators::check_bits(plan, tensors.arguments, 1).failure, "");
}

TEST(OwnGemmSparse, NamesWhereWeightsAreNotTwoOfFour) {
  const Problem problem{.m = 8, .n = 8, .k = 64, .sparse = true};
  testing::EmulatedGpu gpu(90, 1);
  Tensors tensors(gpu, problem, 0);
  for (const int k : {20, 21, 23}) gpu.at(tensors.arguments.b).set(5 * problem.k + k, 0x3f80);
  try {
    static_cast<void>(tensors.compressed());
    ADD_FAILURE() << "It was pruned silently.";
  } catch (const BadInput& error) {
    EXPECT_NE(std::string(error.what()).find("column 5 has more than two nonzero elements among k = 20 to 23"),
              std::string::npos);
  }
}

TEST(OwnGemmTf32, RoundsItsInputsToNearest) {
  const Problem problem{16, 16, 32, Type::tf32};
  for (const auto& [sm, flags] : {std::pair{90, "--pipeline wgmma"}, {90, "--pipeline mma"}, {80, "--pipeline mma"}}) {
    testing::EmulatedGpu gpu(sm, 1);
    const Plan plan(gpu.device, problem, parse_choice(flags));
    const Tensors tensors(gpu, problem, plan.workspace_bytes());
    for (const void* operand : {tensors.arguments.a, tensors.arguments.b}) {
      for (int i = 0; i < problem.m * problem.k; ++i) gpu.at(operand).set(i, std::bit_cast<Word>(2 - 0x1p-12F));
    }
    plan.run(tensors.arguments);
    EXPECT_EQ(tensors.got(0, 3, 5), 2 * 2 * problem.k) << plan.name();
  }
}

TEST(OwnGemmStreamK, IsLaunchedWithEveryBlockResident) {
  const testing::EmulatedGpu gpu(80, 2);
  const Plan plan(gpu.device, {136, 24, 72, Type::f64},
                  parse_choice("--pipeline mma --block 64x64x16 --partition stream_k"));
  EXPECT_TRUE(plan.launch().cooperative);
  EXPECT_LE(plan.launch().grid.x, gpu.device.sm_count);
}

TEST(OwnGemmStreamK, AWaitThatCannotEndTraps) {
  testing::EmulatedGpu gpu(80, 1);
  const runtime::Binary binary = runtime::compile({.text = R"(#include <lanewise/gemm/stream_k.cuh>
      extern "C" __global__ void wait(const lw::DoubleWord* flag, lw::DoubleWord value) {
        lw::gemm::wait_for_flag(flag, value, 5);
      })",
                                                   .target = {80}});
  const runtime::Kernel wait = runtime::Module(gpu.device, binary).kernel("wait");
  const void* flag = gpu.add({"flag", {}, 1, 8, Order::row, 8, false, std::vector<std::uint8_t>(8)});
  for (const DoubleWord awaited : {0, 1}) wait.launch({}, flag, awaited);
  EXPECT_FALSE(has_errors(gpu.launches.at(0).findings));
  EXPECT_NE(debug::to_text(gpu.launches.at(1), false).find("trap"), std::string::npos);
}

/// So that a new kind cannot go untested.
TEST(OwnGemmCases, NameEveryPipelinePartitionerAndStore) {
  const auto expect_each = [](const auto& kinds, const char* flag) {
    for (const auto kind : kinds) {
      const std::string wanted = fmt::format("{} {} ", flag, name(kind));
      const auto has_it = [&](const Case& one) {
        return fmt::format("{} ", one.flags).find(wanted) != std::string::npos;
      };
      EXPECT_TRUE(std::ranges::any_of(cases(), has_it)) << "no case has " << wanted;
    }
  };
  expect_each(pipeline_kinds, "--pipeline");
  expect_each(partition_kinds, "--partition");
  expect_each(epilogue_kinds, "--store");
}

}  // namespace
}  // namespace lw::gemm
