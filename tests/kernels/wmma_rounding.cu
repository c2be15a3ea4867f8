// wmma on values that round, and the order of its accumulator.
// check: --block 32 --arg out=f32:2x256:zero
// with: -DTYPE=half -DFACTOR=half -DTK=16 | -DTYPE=nv_bfloat16 -DFACTOR=TYPE -DTK=16 | -DTYPE=float -DFACTOR=precision::tf32 -DTK=8
#include <cuda_bf16.h>
#include <mma.h>

#include "common.cuh"

using namespace nvcuda::wmma;

KERNEL(float* out) {
  __shared__ __align__(32) TYPE tile[512];
  for (int i = thread(); i < 512; i += 32) tile[i] = int(noise(i)) * 0x1p-28f / (1 + i % 13);
  __syncwarp();
  fragment<matrix_a, 16, 16, TK, FACTOR, col_major> a;
  fragment<matrix_b, 16, 16, TK, FACTOR, col_major> b;
  fragment<accumulator, 16, 16, TK, float> sum;
  fill_fragment(sum, 0.3f);
  load_matrix_sync(a, tile, 16);
  load_matrix_sync(b, tile + 256, 16);
  mma_sync(sum, a, b, sum);
  store_matrix_sync(out, sum, 16, mem_col_major);
  for (int i = 0; i < 8; ++i) out[256 + thread() * 8 + i] = sum.x[i];
}
