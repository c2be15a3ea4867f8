#include <lanewise/microbench/cublas.hpp>

#include <cublasLt.h>
#include <fmt/core.h>

#include <array>
#include <cstdint>

#include <lanewise/runtime/shared_library.hpp>

namespace lw::microbench {
namespace {

constexpr int most_heuristics = 8;
constexpr std::size_t workspace_bytes = std::size_t{64} << 20;

struct Api {
  decltype(&cublasLtCreate) create;
  decltype(&cublasLtDestroy) destroy;
  decltype(&cublasLtGetVersion) version;
  decltype(&cublasLtGetStatusString) status_string;
  decltype(&cublasLtMatmulDescCreate) create_operation;
  decltype(&cublasLtMatmulDescDestroy) destroy_operation;
  decltype(&cublasLtMatmulDescSetAttribute) set_operation;
  decltype(&cublasLtMatrixLayoutCreate) create_layout;
  decltype(&cublasLtMatrixLayoutDestroy) destroy_layout;
  decltype(&cublasLtMatmulPreferenceCreate) create_preference;
  decltype(&cublasLtMatmulPreferenceDestroy) destroy_preference;
  decltype(&cublasLtMatmulPreferenceSetAttribute) set_preference;
  decltype(&cublasLtMatmulAlgoGetHeuristic) heuristics;
  decltype(&cublasLtMatmul) multiply;
};

Api load() {
  const auto library = runtime::SharedLibrary::from_toolkit("cublasLt");
  Api table{};
  library.bind(table.create, "cublasLtCreate");
  library.bind(table.destroy, "cublasLtDestroy");
  library.bind(table.version, "cublasLtGetVersion");
  library.bind(table.status_string, "cublasLtGetStatusString");
  library.bind(table.create_operation, "cublasLtMatmulDescCreate");
  library.bind(table.destroy_operation, "cublasLtMatmulDescDestroy");
  library.bind(table.set_operation, "cublasLtMatmulDescSetAttribute");
  library.bind(table.create_layout, "cublasLtMatrixLayoutCreate");
  library.bind(table.destroy_layout, "cublasLtMatrixLayoutDestroy");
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

/// cuBLAS is column-major, so each of our lines is one of its columns.
Owned<cublasLtMatrixLayout_t> layout_of(const gemm::Problem& problem, Operand operand) {
  const gemm::GlobalMatrix matrix = gemm::matrix_of(problem, operand);
  cublasLtMatrixLayout_t layout = nullptr;
  check(api().create_layout(&layout, problem.type == Type::f16 ? CUDA_R_16F : CUDA_R_16BF, matrix.line_elements,
                            matrix.lines, matrix.pitch_bytes * 8 / bits(problem.type)),
        "cublasLtMatrixLayoutCreate");
  return {layout, api().destroy_layout};
}

/// It computes the transpose of D as the transpose of B times the transpose of A, so its first operand is our B.
Owned<cublasLtMatmulDesc_t> operation_of(const gemm::Problem& problem) {
  cublasLtMatmulDesc_t handle = nullptr;
  check(api().create_operation(&handle, CUBLAS_COMPUTE_32F, CUDA_R_32F), "cublasLtMatmulDescCreate");
  Owned<cublasLtMatmulDesc_t> operation(handle, api().destroy_operation);
  const auto set = [&](cublasLtMatmulDescAttributes_t which, Order order) {
    const cublasOperation_t transpose = order == Order::col ? CUBLAS_OP_T : CUBLAS_OP_N;
    check(api().set_operation(handle, which, &transpose, sizeof transpose), "cublasLtMatmulDescSetAttribute");
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, problem.b_order);
  set(CUBLASLT_MATMUL_DESC_TRANSB, problem.a_order);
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
  // Its other schemes round the parts of a split k to D's type, which is not the same accumulation.
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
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
  Owned<cublasLtMatrixLayout_t> d;
  cublasLtMatmulAlgo_t algorithm;

  void operator()(const gemm::Arguments& arguments, runtime::StreamHandle stream) const {
    const float alpha = 1;
    const float beta = 0;
    check(api().multiply(handle.get(), operation.get(), &alpha, arguments.b, b.get(), arguments.a, a.get(), &beta,
                         arguments.d, d.get(), arguments.d, d.get(), &algorithm, arguments.workspace, workspace_bytes,
                         stream),
          "cublasLtMatmul");
  }
};

}  // namespace

CublasLt::CublasLt() {
  cublasLtHandle_t handle = nullptr;
  check(api().create(&handle), "cublasLtCreate");
  handle_.reset(handle, api().destroy);
}

std::string CublasLt::version() {
  const std::size_t number = api().version();
  return fmt::format("{}.{}.{}", number / 10000, number / 100 % 100, number % 100);
}

std::vector<validators::GemmCandidate> CublasLt::candidates(const gemm::Problem& problem) const {
  Multiplication call{handle_, operation_of(problem), layout_of(problem, Operand::a), layout_of(problem, Operand::b),
                      layout_of(problem, Operand::d)};
  std::array<cublasLtMatmulHeuristicResult_t, most_heuristics> results{};
  int count = 0;
  const cublasStatus_t status =
      api().heuristics(handle_.get(), call.operation.get(), call.b.get(), call.a.get(), call.d.get(), call.d.get(),
                       preference_for(problem).get(), most_heuristics, results.data(), &count);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
  check(status, "cublasLtMatmulAlgoGetHeuristic");
  std::vector<validators::GemmCandidate> found;
  for (const auto& result : std::span(results).first(count)) {
    call.algorithm = result.algo;
    if (result.state == CUBLAS_STATUS_SUCCESS) found.push_back({call, workspace_bytes});
  }
  return found;
}

}  // namespace lw::microbench
