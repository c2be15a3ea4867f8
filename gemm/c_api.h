/* The GEMM's C interface, in liblanewise.so. It mirrors problem.hpp and plan.hpp, which describe each field.
 * A struct that starts with its size may grow in later versions; lw_gemm_input will not. Fields that a shorter struct
 * lacks take their defaults, and a longer one is accepted while the fields that this version lacks are zero. */
#ifndef LANEWISE_GEMM_C_API_H
#define LANEWISE_GEMM_C_API_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are the command line's exit statuses. */
typedef enum lw_status { LW_OK = 0, LW_FAILED = 1, LW_BAD_INPUT = 2, LW_UNAVAILABLE = 3 } lw_status;

/* The sentence behind this thread's last failure. It lasts until the thread's next one. */
const char* lw_last_error(void);

typedef struct lw_gemm_input {
  const char* dtype;  /* Null for D's. */
  const char* spread; /* "matrix", "per_column", "per_row" or "scalar". */
  int64_t ld;
  int64_t stride; /* 0 shares one among the batches, and -1 packs them. */
} lw_gemm_input;

/* Start from lw_gemm_problem_init, which sets the fields whose default is not zero. */
typedef struct lw_gemm_problem {
  size_t size;
  int64_t m, n, k, batches;
  const char* dtype;     /* Such as "bf16" or "f32tc". */
  const char* out_dtype; /* Null for the usual one. */
  const char* layout;    /* Such as "tn". */
  int64_t lda, ldb, ldc, ldd;
  int64_t stride_a, stride_b, stride_c, stride_d; /* -1 for packed batches. */
  double alpha, beta;
  int32_t alignment;
  int32_t scaled;
  int32_t bias;
  int32_t residual;
  const char* activation; /* Null, "relu", "gelu", "gelu_tanh" or "silu". */
  const char* source;     /* CUDA C++ that defines the next three functors. */
  const char* epilogue;
  const char* combine_a;
  const char* combine_b;
  int32_t a_count, b_count;
  const lw_gemm_input* inputs;
  size_t input_count;
  const char* b_dtype; /* Null for A's. */
  const char* scales;  /* Null, "tensor", "row" or "block". */
  int64_t sparse, gated, invariant;
} lw_gemm_problem;

/* Device pointers. The three arrays are on the host, and as long as the problem says. */
typedef struct lw_gemm_arguments {
  size_t size;
  const void* a;
  const void* b;
  const void* c;
  void* d;
  void* workspace;
  const void* bias;
  const void* residual;
  const float* scale_a;
  const float* scale_b;
  const void* const* inputs;
  const void* const* more_a;
  const void* const* more_b;
} lw_gemm_arguments;

/* Its strings last as long as the plan. */
typedef struct lw_gemm_info {
  size_t size;
  const char* name;
  const char* atoms; /* One a line. */
  size_t workspace_bytes;
  int32_t blocks, threads, cluster_blocks, shared_bytes;
} lw_gemm_info;

typedef struct lw_gemm_plan lw_gemm_plan;

/* `size` is sizeof(lw_gemm_problem). The result is one bf16 "tn" product with alpha 1. */
lw_status lw_gemm_problem_init(lw_gemm_problem* problem, size_t size);

/* Chooses, compiles and loads a kernel, and makes `gpu` the thread's current device. `settings` is null, or flags of
 * `lanewise gemm` such as "--block 128x128x64 --partition stream_k". */
lw_status lw_gemm_plan_create(lw_gemm_plan** plan, int gpu, const lw_gemm_problem* problem, const char* settings);
void lw_gemm_plan_destroy(lw_gemm_plan* plan);
lw_status lw_gemm_plan_info(const lw_gemm_plan* plan, lw_gemm_info* info);

/* For a sparse problem: the size of its compressed B, and the making of it, which waits for `stream`. Weights that are
 * not 2:4 sparse are bad input. */
lw_status lw_gemm_compressed_bytes(const lw_gemm_problem* problem, size_t* bytes);
lw_status lw_gemm_compress(int gpu, const lw_gemm_problem* problem, const void* dense, void* compressed, void* stream);

/* Whether the plan takes these pointers. If not, lw_last_error says why. */
lw_status lw_gemm_supports(const lw_gemm_plan* plan, const lw_gemm_arguments* arguments);

/* Only queues work on `stream`, a cudaStream_t. It may be captured in a graph, or called from several threads. */
lw_status lw_gemm_run(const lw_gemm_plan* plan, const lw_gemm_arguments* arguments, void* stream);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#endif
