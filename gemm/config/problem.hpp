// What a GEMM computes, and how its tensors lie in memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/gemm/config/memory.cuh>
#include <lanewise/gemm/config/params.cuh>
#include <lanewise/ptx_atoms/alternatives.hpp>
#include <lanewise/ptx_atoms/names.hpp>

namespace lw::gemm {

/// As a batch stride: each matrix starts where the last one's lines end. A stride of 0 repeats one matrix.
inline constexpr std::int64_t packed = -1;

enum class Activation : unsigned char { none, relu, gelu, gelu_tanh, silu };
inline constexpr Activation activations[] = {Activation::none, Activation::relu, Activation::gelu,
                                             Activation::gelu_tanh, Activation::silu};
const char* name(Activation activation);

/// A tensor that an epilogue reads.
struct Input {
  Type type = Type::none;  ///< f32, f16, bf16, s32 or f64; none for D's.
  Spread spread = Spread::matrix;
  std::int64_t ld = 0;  ///< Of a matrix, whose n is contiguous; 0 for no gap.
  std::int64_t stride = packed;

  bool operator==(const Input&) const = default;
};

/// Elementwise work that is done within the GEMM.
struct Fusion {
  /// Ready-made: D = activation(x + bias) + residual. All batches share the bias, a row of n. The residual is laid
  /// out as D is. Both have D's type.
  bool bias = false;
  Activation activation = Activation::none;
  bool residual = false;

  std::string source;         ///< CUDA C++ that defines the functors named below.
  std::string epilogue;       ///< In place of the ready-made ones: D = Functor{}(x, inputs...).
  std::vector<Input> inputs;  ///< For that functor.

  /// A = Functor{}(a, more_a...), rounded to A's type. The tensors are laid out alike, and added if no functor is
  /// named.
  int a_count = 1;
  int b_count = 1;
  std::string combine_a;
  std::string combine_b;

  /// The first half of B's columns, and of the bias, is the gate, and the second is up. D = activation(gate) · up, and
  /// has n / 2 columns.
  bool gated = false;

  bool operator==(const Fusion&) const = default;
  [[nodiscard]] bool combines() const { return a_count > 1 || b_count > 1 || !combine_a.empty() || !combine_b.empty(); }
};

/// D = fusion(alpha·A·B + beta·C), where A is m x k, B is k x n, and C and D are m x n with n contiguous.
struct Problem {
  int m = 0;
  int n = 0;
  int k = 0;
  Type type = Type::bf16;      ///< Of A, and of B unless `b_type` is set: see `input_types`.
  Order a_order = Order::row;  ///< `row` has k contiguous.
  Order b_order = Order::col;  ///< `col` has k contiguous.
  std::int64_t lda = 0;        ///< Elements from one line of A to the next; 0 for no gap.
  std::int64_t ldb = 0;
  std::int64_t ldd = 0;
  std::int64_t ldc = 0;
  int alignment =
      chunk_bytes;        ///< Bytes that the pointers to A, B and D will be multiples of, beside their element's size.
  Type out = Type::none;  ///< Of C and D; none for `usual_output(type)`.
  double alpha = 1;
  double beta = 0;      ///< At 0, C is never read.
  bool scaled = false;  ///< Whether `Arguments` brings one scale for A or B, as fp8 tensors usually have.
  int batches = 1;
  std::int64_t stride_a = packed;  ///< Elements from one batch's A to the next's.
  std::int64_t stride_b = packed;
  std::int64_t stride_c = packed;
  std::int64_t stride_d = packed;
  Fusion fusion;
  Type b_type = Type::none;           ///< The other fp8, if B's is not A's.
  Scaling scaling = Scaling::tensor;  ///< With row or block, `Arguments` brings both operands' scales: see `scales_of`.
  bool f32tc = false;                 ///< For f32: f32's accuracy, on tensor cores.
  bool sparse = false;     ///< B is 2:4 sparse along k, and `Arguments` brings it compressed: see sparse.hpp.
  bool invariant = false;  ///< A row's bits depend on nothing but that row, B and the architecture.

  bool operator==(const Problem&) const = default;
  [[nodiscard]] bool scales() const { return alpha != 1 || (scaled && scaling == Scaling::tensor); }
  [[nodiscard]] int d_cols() const { return fusion.gated ? n / 2 : n; }
  [[nodiscard]] bool adds_c() const { return beta != 0; }
  [[nodiscard]] double flops() const { return 2.0 * m * n * k * batches; }
  [[nodiscard]] Type output() const { return out == Type::none ? usual_output(type) : out; }
  [[nodiscard]] Factor factor(Operand operand) const {
    if (operand == Operand::a) return {type, a_order, fusion.a_count};
    return {b_type == Type::none ? type : b_type, b_order, fusion.b_count};
  }
  [[nodiscard]] Type type_of(Operand operand) const { return operand <= Operand::b ? factor(operand).type : output(); }
  [[nodiscard]] bool has_output() const { return m > 0 && n > 0 && batches > 0; }
};

/// The largest m, n or k. It leaves room for a tile to overhang without overflowing an int.
inline constexpr int largest_extent = (1 << 30) - 1;

/// m, n, k or the batches, from a wider integer. Throws BadInput.
int checked_extent(std::int64_t value);

/// Device pointers. The kernels write only `d` and `workspace`. C, the residual or a matrix input may be D itself.
struct Arguments {
  const void* a = nullptr;
  const void* b = nullptr;
  void* d = nullptr;
  void* workspace = nullptr;  ///< Aligned to 16 bytes. Runs on different streams need one each.
  const void* c = nullptr;
  const void* bias = nullptr;
  const void* residual = nullptr;
  const float* scale_a = nullptr;  ///< As `Problem::scaling` says. A tensor's may be null, for 1.
  const float* scale_b = nullptr;
  std::array<const void*, most_inputs> inputs{};
  std::array<const void*, most_combined - 1> more_a{};
  std::array<const void*, most_combined - 1> more_b{};
  /// From sm_90 on, lets the run set itself up while the kernel ahead of it in the stream ends. It only fetches
  /// into L2 before that, and saves up to a microsecond after a kernel that allows it, as these do.
  bool overlap = false;
};

/// Throws BadInput.
void validate(const Problem& problem);

/// The problem that the main kernel solves. For f32tc that is a product of f16 halves, or with a k too short to keep
/// f32's accuracy so, plain f32. Any other problem is itself.
Problem as_multiplied(Problem problem);
inline constexpr int least_split_k = 256;

/// The input types' names, and "f32tc".
std::vector<std::string> dtype_names();
/// Throws BadInput for any other.
void set_dtype(Problem& problem, std::string_view dtype);
std::string dtype_name(const Problem& problem);

/// Sets the orders from two letters, such as "tn": for A, t has k contiguous; for B, n has. Throws BadInput.
void set_layout(Problem& problem, std::string_view letters);
std::string layout_name(Order a_order, Order b_order);

/// Such as "64x64x8 bf16 tn -> f32, 3 batches, bias, gelu": all that differs from the defaults. Saved tunings and
/// results are matched by this text, so what it says of a problem must not change.
std::string describe(const Problem& problem);

/// All that the epilogue reads, ready-made tensors too, with their types filled in.
std::vector<Input> inputs_of(const Problem& problem);
/// Where among those a ready-made tensor stands, if the problem has it.
std::optional<std::size_t> bias_input(const Problem& problem);
std::optional<std::size_t> residual_input(const Problem& problem);

/// How operand a, b, c or d, or one of `inputs_of`, lies in memory.
GlobalMatrix matrix_of(const Problem& problem, Operand operand, const void* data = nullptr);
GlobalMatrix matrix_of(const Problem& problem, const Input& input, const void* data = nullptr);
/// How the f32 row or block scales of A or B lie, without gaps. Row scales are m for A and n for B. Block scales are
/// [m][⌈k/128⌉] for A and [⌈n/128⌉][⌈k/128⌉] for B. Batches have their own, unless they share the operand.
GlobalMatrix scales_of(const Problem& problem, Operand operand, const void* data = nullptr);
/// The kept values of a compressed B.
GlobalMatrix sparse_values(const Problem& problem, const void* data = nullptr);
/// From its start to the end of the last batch's last pitch.
std::size_t bytes_of(const GlobalMatrix& matrix, int batches = 1);
/// Whether every line of the operand starts at a multiple of `piece_bytes`.
bool lines_start_aligned(const Problem& problem, Operand operand, int piece_bytes = chunk_bytes);
/// Whether they end at one too.
bool is_aligned(const Problem& problem, Operand operand, int piece_bytes = chunk_bytes);
/// Whether a tensor map, which has two dimensions, can see the operand's batches as more lines.
bool batches_stack(const Problem& problem, Operand operand);
/// Whether D's batches stack, and its rows are whole, aligned 16-byte chunks.
bool suits_tma_store(const Problem& problem);
/// Whether matrices `stride` elements apart follow one another, or lie side by side within `ld`.
bool batches_are_apart(std::int64_t batches, std::int64_t stride, std::int64_t rows, std::int64_t cols,
                       std::int64_t ld);

}  // namespace lw::gemm

namespace lw::gemm::detail {

inline constexpr Operand operands[] = {Operand::a, Operand::b, Operand::c, Operand::d};

/// A tensor as the caller described it.
struct Storage {
  int lines = 0;
  int line_elements = 0;
  Type type = Type::none;
  std::int64_t ld = 0;
  std::int64_t stride = packed;

  [[nodiscard]] std::int64_t pitch() const { return std::max<std::int64_t>(ld, line_elements); }
};

Storage storage_of(const Problem& problem, Operand operand);
Storage storage_of(const Problem& problem, const Input& input);

}  // namespace lw::gemm::detail

namespace lw::gemm {

/// Such as "a, b or c".
template <class Value, std::size_t Count>
std::string alternatives(const Value (&values)[Count]) {
  return lw::alternatives(names_of(values));
}

/// A's letter, then B's: t for row-major and n for column-major.
inline constexpr std::array gemm_layout_names{"tn", "nn", "nt", "tt"};

/// In a problem's text, these come before D's type and before each further detail.
inline constexpr const char* output_mark = " -> ";
inline constexpr const char* detail_mark = ", ";

}  // namespace lw::gemm
