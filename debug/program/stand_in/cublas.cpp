// The GEMM calls of cuBLAS and cuBLASLt, which lanewise computes on the host.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <algorithm>
#include <cstring>
#include <map>

#include <lanewise/debug/program/stand_in/connection.hpp>

using namespace lw::debug::stand_in;
using lw::Type;
using lw::debug::protocol::GemmOperand;
using lw::debug::protocol::GemmRequest;

struct cublasContext {  // NOLINT(readability-identifier-naming): cuBLAS's handles point to this.
  cudaStream_t stream = nullptr;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
};

namespace {

Type type_of(cudaDataType type) {
  constexpr std::pair<cudaDataType, Type> known[] = {
      {CUDA_R_16F, Type::f16}, {CUDA_R_16BF, Type::bf16}, {CUDA_R_32F, Type::f32},      {CUDA_R_64F, Type::f64},
      {CUDA_R_8I, Type::s8},   {CUDA_R_32I, Type::s32},   {CUDA_R_8F_E4M3, Type::e4m3}, {CUDA_R_8F_E5M2, Type::e5m2}};
  for (const auto& [theirs, ours] : known) {
    if (theirs == type) return ours;
  }
  lack("cuBLAS's complex and sub-byte types");
}

cudaDataType scale_type_of(cublasComputeType_t compute) {
  if (compute == CUBLAS_COMPUTE_16F || compute == CUBLAS_COMPUTE_16F_PEDANTIC) return CUDA_R_16F;
  if (compute == CUBLAS_COMPUTE_64F || compute == CUBLAS_COMPUTE_64F_PEDANTIC) return CUDA_R_64F;
  return compute == CUBLAS_COMPUTE_32I || compute == CUBLAS_COMPUTE_32I_PEDANTIC ? CUDA_R_32I : CUDA_R_32F;
}

/// The pointer may be the host's or the device's.
template <class Value>
Value fetched(const void* pointer) {
  Value value{};
  copy(&value, pointer, sizeof(Value));
  return value;
}

double scale_at(const void* pointer, cudaDataType type) {
  if (type == CUDA_R_16F) return __half2float(fetched<__half>(pointer));
  if (type == CUDA_R_32I) return fetched<int>(pointer);
  return type == CUDA_R_64F ? fetched<double>(pointer) : fetched<float>(pointer);
}

/// A column-major matrix, as cuBLAS's calls give one.
struct Stored {
  const void* pointer;
  cudaDataType type;
  std::int64_t ld;
  std::int64_t batch_stride = 0;

  [[nodiscard]] GemmOperand operand(bool is_transposed = false) const {
    return {address_of(pointer), is_transposed ? ld : 1, is_transposed ? 1 : ld, batch_stride, type_of(type)};
  }
};

cublasStatus_t submit(const char* function, GemmRequest request, cudaStream_t stream) {
  std::string_view(function).copy(request.function.data(), request.function.size() - 1);
  const cudaError_t before = last_error();
  const cudaError_t status = enqueue(stream, [request] { return ask(Call::gemm, {}, bytes_of(request)).status; });
  last_error() = before;
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t gemm(const char* function, cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                    int n, int k, const void* alpha, const Stored& a, const Stored& b, const void* beta,
                    const Stored& c, cudaDataType scale_type, int batches = 1) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  return submit(function,
                {.m = m,
                 .n = n,
                 .k = k,
                 .batches = batches,
                 .alpha = scale_at(alpha, scale_type),
                 .beta = scale_at(beta, scale_type),
                 .a = a.operand(op_a != CUBLAS_OP_N),
                 .b = b.operand(op_b != CUBLAS_OP_N),
                 .c = c.operand(),
                 .d = c.operand()},
                handle->stream);
}

/// A descriptor of cuBLASLt: the bits of each attribute that was set.
struct Attributes {
  std::map<int, std::int64_t> values;

  [[nodiscard]] std::int64_t get(int attribute, std::int64_t otherwise = 0) const {
    const auto found = values.find(attribute);
    return found == values.end() ? otherwise : found->second;
  }
};

Attributes& attributes_of(const void* descriptor) { return *static_cast<Attributes*>(const_cast<void*>(descriptor)); }

template <class Descriptor>
cublasStatus_t create(Descriptor* descriptor, std::map<int, std::int64_t> values) {
  *descriptor = reinterpret_cast<Descriptor>(new Attributes{std::move(values)});
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set(void* descriptor, int attribute, const void* value, std::size_t bytes) {
  std::int64_t bits = 0;
  std::memcpy(&bits, value, std::min(bytes, sizeof bits));
  attributes_of(descriptor).values[attribute] = bits;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t destroy(void* descriptor) {
  delete static_cast<Attributes*>(descriptor);
  return CUBLAS_STATUS_SUCCESS;
}

GemmOperand operand_of(const void* pointer, cublasLtMatrixLayout_t layout, bool is_transposed = false) {
  const Attributes& of = attributes_of(layout);
  if (of.get(CUBLASLT_MATRIX_LAYOUT_ORDER) > CUBLASLT_ORDER_ROW) lack("cuBLASLt's tiled orders");
  return Stored{pointer, static_cast<cudaDataType>(of.get(CUBLASLT_MATRIX_LAYOUT_TYPE)),
                of.get(CUBLASLT_MATRIX_LAYOUT_LD), of.get(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)}
      .operand(is_transposed != (of.get(CUBLASLT_MATRIX_LAYOUT_ORDER) == CUBLASLT_ORDER_ROW));
}

}  // namespace

extern "C" {

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasDestroy(cublasHandle_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* stream) {
  *stream = handle->stream;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t math) {
  handle->math = math;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* math) {
  *math = handle->math;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasSetPointerMode(cublasHandle_t, cublasPointerMode_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetWorkspace(cublasHandle_t, void*, size_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasGetVersion(cublasHandle_t, int* version) {
  *version = CUBLAS_VERSION;
  return CUBLAS_STATUS_SUCCESS;
}
size_t cublasGetCudartVersion() { return CUDART_VERSION; }
const char* cublasGetStatusName(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS           ? "CUBLAS_STATUS_SUCCESS"
         : status == CUBLAS_STATUS_NOT_INITIALIZED ? "CUBLAS_STATUS_NOT_INITIALIZED"
                                                   : "CUBLAS_STATUS_INVALID_VALUE";
}
const char* cublasGetStatusString(cublasStatus_t status) { return cublasGetStatusName(status); }

cublasStatus_t cublasSetMatrix(int rows, int cols, int size, const void* from, int from_ld, void* to, int to_ld) {
  const std::size_t bytes = size;
  return cudaMemcpy2D(to, to_ld * bytes, from, from_ld * bytes, rows * bytes, cols, cudaMemcpyDefault) == cudaSuccess
             ? CUBLAS_STATUS_SUCCESS
             : CUBLAS_STATUS_INVALID_VALUE;
}
cublasStatus_t cublasGetMatrix(int rows, int cols, int size, const void* from, int from_ld, void* to, int to_ld) {
  return cublasSetMatrix(rows, cols, size, from, from_ld, to, to_ld);
}
cublasStatus_t cublasSetVector(int count, int size, const void* from, int from_step, void* to, int to_step) {
  return from_step == 1 && to_step == 1 ? cublasSetMatrix(count, 1, size, from, count, to, count)
                                        : cublasSetMatrix(1, count, size, from, from_step, to, to_step);
}
cublasStatus_t cublasGetVector(int count, int size, const void* from, int from_step, void* to, int to_step) {
  return cublasSetVector(count, size, from, from_step, to, to_step);
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define LW_TYPED_GEMMS(NAME, T, TYPE)                                                                               \
  cublasStatus_t NAME(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,   \
                      const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c, int ldc) {     \
    return gemm(#NAME, handle, op_a, op_b, m, n, k, alpha, {a, TYPE, lda}, {b, TYPE, ldb}, beta, {c, TYPE, ldc},    \
                TYPE);                                                                                              \
  }                                                                                                                 \
  cublasStatus_t NAME##StridedBatched(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, \
                                      int n, int k, const T* alpha, const T* a, int lda, long long a_stride,        \
                                      const T* b, int ldb, long long b_stride, const T* beta, T* c, int ldc,        \
                                      long long c_stride, int batches) {                                            \
    return gemm(#NAME "StridedBatched", handle, op_a, op_b, m, n, k, alpha, {a, TYPE, lda, a_stride},               \
                {b, TYPE, ldb, b_stride}, beta, {c, TYPE, ldc, c_stride}, TYPE, batches);                           \
  }                                                                                                                 \
  cublasStatus_t NAME##Batched(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, \
                               int k, const T* alpha, const T* const a[], int lda, const T* const b[], int ldb,     \
                               const T* beta, T* const c[], int ldc, int batches) {                                 \
    cublasStatus_t status = CUBLAS_STATUS_SUCCESS;                                                                  \
    for (int i = 0; i < batches && status == CUBLAS_STATUS_SUCCESS; ++i) {                                          \
      status = NAME(handle, op_a, op_b, m, n, k, alpha, fetched<T*>(a + i), lda, fetched<T*>(b + i), ldb, beta,     \
                    fetched<T*>(c + i), ldc);                                                                       \
    }                                                                                                               \
    return status;                                                                                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
LW_TYPED_GEMMS(cublasHgemm, __half, CUDA_R_16F)
LW_TYPED_GEMMS(cublasSgemm, float, CUDA_R_32F)
LW_TYPED_GEMMS(cublasDgemm, double, CUDA_R_64F)

cublasStatus_t cublasSgemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                             const float* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
                             cudaDataType b_type, int ldb, const float* beta, void* c, cudaDataType c_type, int ldc) {
  return gemm(__func__, handle, op_a, op_b, m, n, k, alpha, {a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc},
              CUDA_R_32F);
}
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                            const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
                            cudaDataType b_type, int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t) {
  return gemm(__func__, handle, op_a, op_b, m, n, k, alpha, {a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc},
              scale_type_of(compute));
}
cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                                          int n, int k, const void* alpha, const void* a, cudaDataType a_type, int lda,
                                          long long a_stride, const void* b, cudaDataType b_type, int ldb,
                                          long long b_stride, const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int batches, cublasComputeType_t compute,
                                          cublasGemmAlgo_t) {
  return gemm(__func__, handle, op_a, op_b, m, n, k, alpha, {a, a_type, lda, a_stride}, {b, b_type, ldb, b_stride},
              beta, {c, c_type, ldc, c_stride}, scale_type_of(compute), batches);
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  *handle = new_handle<cublasLtHandle_t>();
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtDestroy(cublasLtHandle_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows,
                                          uint64_t cols, int64_t ld) {
  return create(layout, {{CUBLASLT_MATRIX_LAYOUT_TYPE, type},
                         {CUBLASLT_MATRIX_LAYOUT_ROWS, rows},
                         {CUBLASLT_MATRIX_LAYOUT_COLS, cols},
                         {CUBLASLT_MATRIX_LAYOUT_LD, ld}});
}
cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t, cudaDataType_t scale) {
  return create(operation, {{CUBLASLT_MATMUL_DESC_SCALE_TYPE, scale}});
}
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) { return create(preference, {}); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy(layout); }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) { return destroy(operation); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) { return destroy(preference); }
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void* value,
                                                size_t bytes) {
  return set(layout, attribute, value, bytes);
}
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  return set(operation, attribute, value, bytes);
}
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t, cublasLtMatmulPreferenceAttributes_t,
                                                    const void*, size_t) {
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int,
                                              cublasLtMatmulHeuristicResult_t results[], int* count) {
  results[0] = {};
  *count = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t*, void*, size_t,
                              cudaStream_t stream) {
  const Attributes& how = attributes_of(operation);
  const std::int64_t epilogue = how.get(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT);
  if (epilogue > CUBLASLT_EPILOGUE_RELU_BIAS) lack("cuBLASLt's epilogues, other than bias and ReLU");
  if (how.get(CUBLASLT_MATMUL_DESC_POINTER_MODE) > CUBLASLT_POINTER_MODE_DEVICE ||
      std::ranges::any_of(std::array{CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_DESC_B_SCALE_MODE,
                                     CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER,
                                     CUBLASLT_MATMUL_DESC_AMAX_D_POINTER},
                          [&](int attribute) { return how.get(attribute) != 0; }))
    lack("cuBLASLt's scales, other than one for A and one for B");
  const auto scale = [&](int attribute) {
    return how.get(attribute) == 0 ? 1 : scale_at(pointer_to(how.get(attribute)), CUDA_R_32F);
  };
  const auto scale_type = static_cast<cudaDataType>(how.get(CUBLASLT_MATMUL_DESC_SCALE_TYPE));
  const bool transposes_a = how.get(CUBLASLT_MATMUL_DESC_TRANSA) != CUBLAS_OP_N;
  const Attributes& out = attributes_of(d_layout);
  GemmRequest request{
      .m = out.get(CUBLASLT_MATRIX_LAYOUT_ROWS),
      .n = out.get(CUBLASLT_MATRIX_LAYOUT_COLS),
      .k = attributes_of(a_layout).get(transposes_a ? CUBLASLT_MATRIX_LAYOUT_ROWS : CUBLASLT_MATRIX_LAYOUT_COLS),
      .batches = out.get(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1),
      .alpha = scale_at(alpha, scale_type) * scale(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER) *
               scale(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER),
      .beta = scale_at(beta, scale_type),
      .a = operand_of(a, a_layout, transposes_a),
      .b = operand_of(b, b_layout, how.get(CUBLASLT_MATMUL_DESC_TRANSB) != CUBLAS_OP_N),
      .c = operand_of(c, c_layout == nullptr ? d_layout : c_layout),
      .d = operand_of(d, d_layout),
      .relu = (epilogue & CUBLASLT_EPILOGUE_RELU) != 0};
  if ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0) {
    const bool is_of_fp8 = lw::is_one_of(request.a.type, Type::e4m3, Type::e5m2) && request.d.type != Type::f16;
    const std::int64_t usual = is_of_fp8 ? std::int64_t{CUDA_R_16BF} : out.get(CUBLASLT_MATRIX_LAYOUT_TYPE);
    request.bias = Stored{pointer_to(how.get(CUBLASLT_MATMUL_DESC_BIAS_POINTER)),
                          static_cast<cudaDataType>(how.get(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, usual)), 0}
                       .operand();
  }
  return submit(__func__, request, stream);
}
}
