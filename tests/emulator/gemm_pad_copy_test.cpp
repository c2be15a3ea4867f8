// The copies of "pad, multiply and copy back" run on an emulated GPU, around a multiplication that the host does.
#include <gtest/gtest.h>
#include <algorithm>
#include <cstring>

#include <lanewise/debug/check/report.hpp>
#include <lanewise/microbench/gemm/pad_copy.hpp>

#include "emulated_gpu.hpp"

namespace lw::microbench {
namespace {

/// Elements are taken as unsigned integers, whose wrapping sums are exact. All around them is 0xff.
class WrappingGemm {
 public:
  explicit WrappingGemm(testing::EmulatedGpu& gpu) : gpu_(gpu) {}

  void* allocate(std::size_t bytes) {
    const int size = static_cast<int>(bytes) + 2 * chunk_bytes;
    return gpu_.add({"bytes", {}, 1, size, Order::row, size, true, std::vector<std::uint8_t>(size, 0xff)});
  }

  /// No more aligned than the problem promises.
  void* tensor(const gemm::Problem& problem, const gemm::GlobalMatrix& matrix, Type type, bool filled = true) {
    const int size = gemm::bytes(type);
    gemm::GlobalMatrix placed = matrix;
    placed.data =
        static_cast<char*>(allocate(gemm::bytes_of(matrix, problem.batches))) + std::max(problem.alignment, size);
    for (int line = 0; filled && line < problem.batches * matrix.lines; ++line) {
      std::generate_n(at(placed, line / matrix.lines, line % matrix.lines), matrix.line_elements * size,
                      [&] { return static_cast<std::uint8_t>(++count_ % 251); });
    }
    return placed.data;
  }

  gemm::Arguments tensors(const gemm::Problem& problem) {
    const auto of = [&](Operand operand) {
      return tensor(problem, gemm::matrix_of(problem, operand), problem.type_of(operand), operand != Operand::d);
    };
    return {.a = of(Operand::a),
            .b = of(Operand::b),
            .d = of(Operand::d),
            .c = of(Operand::c),
            .bias = tensor(problem, {.pitch_bytes = 8LL * problem.n, .lines = 1, .line_elements = problem.n},
                           problem.output())};
  }

  void multiply(const gemm::Problem& problem, const gemm::Arguments& arguments) {
    const gemm::GlobalMatrix d = gemm::matrix_of(problem, Operand::d, arguments.d);
    const int size = gemm::bytes(problem.output());
    for (int line = 0; line < problem.batches * problem.m; ++line) {
      for (int col = 0; col < problem.n; ++col) {
        const std::uint64_t x = element(problem, arguments, line / problem.m, {line % problem.m, col});
        std::memcpy(at(d, line / problem.m, line % problem.m) + col * size, &x, size);
      }
    }
  }

 private:
  std::uint8_t* at(const gemm::GlobalMatrix& matrix, int batch, int line) {
    emulator::Buffer& buffer = gpu_.at(matrix.data);
    const auto start = std::bit_cast<std::uint64_t>(matrix.data) - buffer.address;
    return &buffer.bytes[start + batch * matrix.batch_bytes + line * matrix.pitch_bytes];
  }

  std::uint64_t read(const gemm::GlobalMatrix& matrix, Type type, int batch, Coord where, Order order = Order::row) {
    if (order == Order::col) std::swap(where.row, where.col);
    std::uint64_t x = 0;
    std::memcpy(&x, at(matrix, batch, where.row) + where.col * gemm::bytes(type), gemm::bytes(type));
    return x;
  }

  std::uint64_t element(const gemm::Problem& p, const gemm::Arguments& arguments, int batch, Coord where) {
    const gemm::GlobalMatrix a = gemm::matrix_of(p, Operand::a, arguments.a);
    const gemm::GlobalMatrix b = gemm::matrix_of(p, Operand::b, arguments.b);
    std::uint64_t x = 0;
    for (int k = 0; k < p.k; ++k)
      x += read(a, p.type, batch, {where.row, k}, p.a_order) * read(b, p.type, batch, {k, where.col}, p.b_order);
    if (p.adds_c()) x += read(gemm::matrix_of(p, Operand::c, arguments.c), p.output(), batch, where);
    if (p.fusion.bias) x += read({const_cast<void*>(arguments.bias)}, p.output(), 0, {0, where.col});
    return x;
  }

  testing::EmulatedGpu& gpu_;
  unsigned count_ = 0;
};

void expect_same_bytes_with_padding(const gemm::Problem& problem, Padding padding, std::size_t launches) {
  SCOPED_TRACE(describe(problem));
  testing::EmulatedGpu gpu(90, 2);
  WrappingGemm host(gpu);
  const PadCopy copies(gpu.device, problem, padding);
  const validators::GemmCandidate candidate = copies.around({[&](const gemm::Arguments& arguments, auto) {
    for (const void* pointer : {arguments.a, arguments.b, static_cast<const void*>(arguments.d)})
      EXPECT_EQ(std::bit_cast<std::uint64_t>(pointer) % chunk_bytes, 0);
    host.multiply(copies.padded(), arguments);
  }});
  for (const Operand operand : {Operand::a, Operand::b, Operand::d}) {
    EXPECT_TRUE(padding == Padding::extents ? gemm::is_aligned(copies.padded(), operand)
                                            : gemm::lines_start_aligned(copies.padded(), operand));
  }
  gemm::Arguments arguments = host.tensors(problem);
  arguments.workspace = host.allocate(candidate.workspace_bytes);
  candidate.run(arguments, nullptr);

  gemm::Arguments direct = arguments;
  direct.d = host.tensor(problem, gemm::matrix_of(problem, Operand::d), problem.output(), false);
  host.multiply(problem, direct);
  EXPECT_EQ(gpu.at(arguments.d).bytes, gpu.at(direct.d).bytes);
  EXPECT_EQ(gpu.launches.size(), launches);
  for (const debug::KernelReport& report : gpu.launches)
    EXPECT_FALSE(has_errors(report.findings)) << debug::to_text(report, false);
}

TEST(PadCopy, GivesTheSameDAndWritesNothingAroundIt) {
  for (const Padding padding : {Padding::extents, Padding::pitches}) {
    expect_same_bytes_with_padding({37, 67, 21}, padding, 2);
    expect_same_bytes_with_padding({5, 3, 7, Type::f64, Order::col, Order::row}, padding, 2);
    expect_same_bytes_with_padding({.m = 9, .n = 16, .k = 8, .ldd = 19, .alignment = 2}, padding, 2);
    expect_same_bytes_with_padding(
        {.m = 5, .n = 11, .k = 9, .out = Type::f32, .beta = 1, .batches = 3, .stride_b = 0, .fusion = {.bias = true}},
        padding, 3);
  }
}

TEST(PadCopy, CopiesOnlyWhatNeedsIt) {
  expect_same_bytes_with_padding({7, 16, 21}, Padding::extents, 1);
  expect_same_bytes_with_padding({7, 21, 16}, Padding::pitches, 1);
  const testing::EmulatedGpu gpu(90, 2);
  constexpr std::size_t b_and_d = 2 * (64 * 64 + 8 * 64);
  EXPECT_EQ(PadCopy(gpu.device, {8, 21, 64}, Padding::extents).around({}).workspace_bytes, b_and_d);
}

}  // namespace
}  // namespace lw::microbench
