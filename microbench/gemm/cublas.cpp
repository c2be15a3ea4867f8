#include <lanewise/microbench/gemm/cublas.hpp>

#include <cublasLt.h>
#include <fmt/core.h>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>

#include <lanewise/runtime/buffer.hpp>
#include <lanewise/runtime/toolkit/shared_library.hpp>
#include <lanewise/runtime/toolkit/toolkit.hpp>

namespace lw::microbench {
namespace {

constexpr int most_heuristics = 32;
constexpr std::size_t workspace_bytes = std::size_t{64} << 20;

struct Api {
  decltype(&cublasLtCreate) create;
  decltype(&cublasLtDestroy) destroy;
  decltype(&cublasLtGetStatusString) status_string;
  decltype(&cublasLtMatmulDescCreate) create_operation;
  decltype(&cublasLtMatmulDescDestroy) destroy_operation;
  decltype(&cublasLtMatmulDescSetAttribute) set_operation;
  decltype(&cublasLtMatrixLayoutCreate) create_layout;
  decltype(&cublasLtMatrixLayoutDestroy) destroy_layout;
  decltype(&cublasLtMatrixLayoutSetAttribute) set_layout;
  decltype(&cublasLtMatmulPreferenceCreate) create_preference;
  decltype(&cublasLtMatmulPreferenceDestroy) destroy_preference;
  decltype(&cublasLtMatmulPreferenceSetAttribute) set_preference;
  decltype(&cublasLtMatmulAlgoGetHeuristic) heuristics;
  decltype(&cublasLtMatmul) multiply;
};

Api load() {
  const auto library = runtime::SharedLibrary::from_toolkit(runtime::cublaslt_library);
  Api table{};
  library.bind(table.create, "cublasLtCreate");
  library.bind(table.destroy, "cublasLtDestroy");
  library.bind(table.status_string, "cublasLtGetStatusString");
  library.bind(table.create_operation, "cublasLtMatmulDescCreate");
  library.bind(table.destroy_operation, "cublasLtMatmulDescDestroy");
  library.bind(table.set_operation, "cublasLtMatmulDescSetAttribute");
  library.bind(table.create_layout, "cublasLtMatrixLayoutCreate");
  library.bind(table.destroy_layout, "cublasLtMatrixLayoutDestroy");
  library.bind(table.set_layout, "cublasLtMatrixLayoutSetAttribute");
  library.bind(table.create_preference, "cublasLtMatmulPreferenceCreate");
  library.bind(table.destroy_preference, "cublasLtMatmulPreferenceDestroy");
  library.bind(table.set_preference, "cublasLtMatmulPreferenceSetAttribute");
  library.bind(table.heuristics, "cublasLtMatmulAlgoGetHeuristic");
  library.bind(table.multiply, "cublasLtMatmul");
  return table;
}

const Api& api() {
  static const Api table = load();
  return table;
}

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw runtime::DeviceError(fmt::format("{} failed: {}.", call, api().status_string(status)));
}

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

cudaDataType_t data_type(Type type) {
  constexpr std::pair<Type, cudaDataType_t> known[] = {
      {Type::f16, CUDA_R_16F},      {Type::bf16, CUDA_R_16BF}, {Type::f64, CUDA_R_64F}, {Type::e4m3, CUDA_R_8F_E4M3},
      {Type::e5m2, CUDA_R_8F_E5M2}, {Type::s8, CUDA_R_8I},     {Type::s32, CUDA_R_32I}};
  for (const auto& [ours, theirs] : known) {
    if (ours == type) return theirs;
  }
  return CUDA_R_32F;
}

cublasComputeType_t compute_type(Type type) {
  if (type == Type::tf32) return CUBLAS_COMPUTE_32F_FAST_TF32;
  if (type == Type::s8) return CUBLAS_COMPUTE_32I;
  return type == Type::f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}

/// Its GELU is the tanh approximation.
std::optional<cublasLtEpilogue_t> epilogue_of(const gemm::Problem& problem) {
  const gemm::Fusion& fusion = problem.fusion;
  const bool whole_factors = problem.alpha == std::round(problem.alpha) && problem.beta == std::round(problem.beta);
  if (fusion != gemm::Fusion{.bias = fusion.bias, .activation = fusion.activation} ||
      (!is_fp8(problem.type) && (problem.scaled || problem.scaling != gemm::Scaling::tensor)) ||
      (problem.type == Type::s8 && !whole_factors)) {
    return std::nullopt;
  }
  switch (fusion.activation) {
    case gemm::Activation::none:
      return fusion.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    case gemm::Activation::relu:
      return fusion.bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    case gemm::Activation::gelu_tanh:
      return fusion.bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    default:
      return std::nullopt;
  }
}

/// cuBLAS is column-major, so each of our lines is one of its columns.
Owned<cublasLtMatrixLayout_t> layout_of(const gemm::Problem& problem, Operand operand) {
  const gemm::GlobalMatrix matrix = gemm::matrix_of(problem, operand);
  cublasLtMatrixLayout_t layout = nullptr;
  const Type type = problem.type_of(operand);
  check(api().create_layout(&layout, data_type(type), matrix.line_elements, matrix.lines,
                            matrix.pitch_bytes / gemm::bytes(type)),
        "cublasLtMatrixLayoutCreate");
  Owned<cublasLtMatrixLayout_t> owned(layout, api().destroy_layout);
  const auto set = [&](cublasLtMatrixLayoutAttribute_t which, auto value) {
    check(api().set_layout(layout, which, &value, sizeof value), "cublasLtMatrixLayoutSetAttribute");
  };
  set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, std::int32_t{problem.batches});
  set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, std::int64_t{matrix.batch_bytes / gemm::bytes(type)});
  return owned;
}

/// It wants A's block scales with m contiguous, and each line of B's padded to a multiple of 4.
validators::GemmCandidate::Preparation block_scale_layout(const gemm::Problem& problem) {
  const std::size_t rows = problem.m;
  const std::size_t blocks = ceil_div(problem.k, gemm::scale_block);
  const std::size_t b_lines = ceil_div(problem.n, gemm::scale_block);
  const std::size_t pitch = round_up<std::size_t>(blocks, 4);
  const std::size_t count = b_lines * pitch + rows * blocks;
  return {"cuBLASLt", count * sizeof(float), [=](gemm::Arguments arguments, void* room) {
            std::vector<float> a(rows * blocks);
            std::vector<float> b(b_lines * blocks);
            runtime::copy_bytes(a.data(), arguments.scale_a, a.size() * sizeof(float));
            runtime::copy_bytes(b.data(), arguments.scale_b, b.size() * sizeof(float));
            std::vector<float> both(count);
            for (std::size_t i = 0; i < b.size(); ++i) both[i / blocks * pitch + i % blocks] = b[i];
            for (std::size_t i = 0; i < a.size(); ++i) both[b_lines * pitch + i % blocks * rows + i / blocks] = a[i];
            runtime::copy_bytes(room, both.data(), count * sizeof(float));
            arguments.scale_b = static_cast<float*>(room);
            arguments.scale_a = arguments.scale_b + b_lines * pitch;
            return arguments;
          }};
}

/// False if this version lacks them. The numbers are those of CUDA 12.9's header, which a build may not have.
bool set_scale_modes(cublasLtMatmulDesc_t operation, gemm::Scaling scaling) {
  constexpr int first_operands_mode = 31;
  enum Mode : std::int32_t { outer_vector = 3, vector_128 = 4, block_128x128 = 5 };  // NOLINT(performance-enum-size)
  const auto set = [&](int operand, Mode mode) {
    const auto attribute = std::bit_cast<cublasLtMatmulDescAttributes_t>(first_operands_mode + operand);
    return api().set_operation(operation, attribute, &mode, sizeof mode) == CUBLAS_STATUS_SUCCESS;
  };
  if (scaling == gemm::Scaling::tensor) return true;
  const bool rows = scaling == gemm::Scaling::row;
  return set(0, rows ? outer_vector : block_128x128) && set(1, rows ? outer_vector : vector_128);
}

/// It computes the transpose of D as the transpose of B times the transpose of A, so its first operand is our B.
Owned<cublasLtMatmulDesc_t> operation_of(const gemm::Problem& problem, cublasLtEpilogue_t epilogue) {
  cublasLtMatmulDesc_t handle = nullptr;
  check(api().create_operation(&handle, compute_type(problem.type), data_type(gemm::sum_type(problem.type))),
        "cublasLtMatmulDescCreate");
  Owned<cublasLtMatmulDesc_t> operation(handle, api().destroy_operation);
  const auto set = [&](cublasLtMatmulDescAttributes_t which, Order order) {
    const cublasOperation_t transpose = order == Order::col ? CUBLAS_OP_T : CUBLAS_OP_N;
    check(api().set_operation(handle, which, &transpose, sizeof transpose), "cublasLtMatmulDescSetAttribute");
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, problem.b_order);
  set(CUBLASLT_MATMUL_DESC_TRANSB, problem.a_order);
  check(api().set_operation(handle, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue),
        "cublasLtMatmulDescSetAttribute");
  return operation;
}

Owned<cublasLtMatmulPreference_t> preference_for(const gemm::Problem& problem) {
  cublasLtMatmulPreference_t handle = nullptr;
  check(api().create_preference(&handle), "cublasLtMatmulPreferenceCreate");
  Owned<cublasLtMatmulPreference_t> preference(handle, api().destroy_preference);
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t which, auto value) {
    check(api().set_preference(handle, which, &value, sizeof value), "cublasLtMatmulPreferenceSetAttribute");
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{workspace_bytes});
  // Its other schemes round the parts of a split k to D's type, which may not be the same accumulation.
  if (problem.output() != gemm::sum_type(problem.type)) {
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  }
  if (problem.alignment >= chunk_bytes) return preference;
  for (const auto which : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                           CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    set(which, static_cast<std::uint32_t>(problem.alignment));
  }
  return preference;
}

struct Multiplication {
  Owned<cublasLtHandle_t> handle;
  Owned<cublasLtMatmulDesc_t> operation;
  Owned<cublasLtMatrixLayout_t> a;
  Owned<cublasLtMatrixLayout_t> b;
  Owned<cublasLtMatrixLayout_t> c;
  Owned<cublasLtMatrixLayout_t> d;
  gemm::Problem problem;
  cublasLtMatmulAlgo_t algorithm;

  void point_at(const gemm::Arguments& arguments) const {
    const auto set = [&](cublasLtMatmulDescAttributes_t which, const void* pointer) {
      check(api().set_operation(operation.get(), which, static_cast<const void*>(&pointer), sizeof pointer),
            "cublasLtMatmulDescSetAttribute");
    };
    if (problem.fusion.bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, arguments.bias);
    if (!problem.scaled && problem.scaling == gemm::Scaling::tensor) return;
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, arguments.scale_b);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, arguments.scale_a);
  }

  void operator()(const gemm::Arguments& arguments, runtime::StreamHandle stream) const {
    point_at(arguments);
    const Type scale = gemm::sum_type(problem.type);
    if (scale == Type::f64) return multiply<double>(arguments, stream);
    return scale == Type::s32 ? multiply<int>(arguments, stream) : multiply<float>(arguments, stream);
  }

  template <class Scale>
  void multiply(const gemm::Arguments& arguments, runtime::StreamHandle stream) const {
    const auto alpha = static_cast<Scale>(problem.alpha);
    const auto beta = static_cast<Scale>(problem.beta);
    check(api().multiply(handle.get(), operation.get(), &alpha, arguments.b, b.get(), arguments.a, a.get(), &beta,
                         problem.adds_c() ? arguments.c : arguments.d, c.get(), arguments.d, d.get(), &algorithm,
                         arguments.workspace, workspace_bytes, stream),
          "cublasLtMatmul");
  }
};

}  // namespace

int cuda_data_type(Type type) { return data_type(type); }

CublasLt::CublasLt() {
  cublasLtHandle_t handle = nullptr;
  check(api().create(&handle), "cublasLtCreate");
  handle_.reset(handle, api().destroy);
}

std::string CublasLt::version() {
  return runtime::cublaslt_version(runtime::SharedLibrary::from_toolkit(runtime::cublaslt_library));
}

std::vector<validators::GemmCandidate> CublasLt::candidates(const gemm::Problem& problem) const {
  const std::optional<cublasLtEpilogue_t> epilogue = epilogue_of(problem);
  if (!epilogue) return {};
  Multiplication call{handle_,
                      operation_of(problem, *epilogue),
                      layout_of(problem, Operand::a),
                      layout_of(problem, Operand::b),
                      layout_of(problem, problem.adds_c() ? Operand::c : Operand::d),
                      layout_of(problem, Operand::d),
                      problem};
  const bool blocks = problem.scaling == gemm::Scaling::block;
  if (!set_scale_modes(call.operation.get(), problem.scaling) || (blocks && problem.batches > 1)) return {};
  // Its heuristics ask only whether there are scales, and how they are aligned.
  alignas(256) static constexpr float any_scale = 1;
  call.point_at({.scale_a = &any_scale, .scale_b = &any_scale});
  std::array<cublasLtMatmulHeuristicResult_t, most_heuristics> results{};
  int count = 0;
  const cublasStatus_t status =
      api().heuristics(handle_.get(), call.operation.get(), call.b.get(), call.a.get(), call.c.get(), call.d.get(),
                       preference_for(problem).get(), most_heuristics, results.data(), &count);
  if (is_one_of(status, CUBLAS_STATUS_NOT_SUPPORTED, CUBLAS_STATUS_INVALID_VALUE)) return {};
  check(status, "cublasLtMatmulAlgoGetHeuristic");
  std::vector<validators::GemmCandidate> found;
  for (const auto& result : std::span(results).first(count)) {
    call.algorithm = result.algo;
    if (result.state != CUBLAS_STATUS_SUCCESS) continue;
    found.push_back({call, workspace_bytes});
    if (blocks) found.back().preparation = block_scale_layout(problem);
  }
  return found;
}

}  // namespace lw::microbench
