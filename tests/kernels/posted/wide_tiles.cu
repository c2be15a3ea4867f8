// check: --grid 2 --block 128 --arg A=f32:4x64 --arg B=f32:64x1 --arg D=f32:4x1
// bugs: lane-mapping
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include "bugs.cuh"
namespace cg = cooperative_groups;
// Two warps to a row, which add up through the library's own shared memory.
__global__ void gemv(const float* A, const float* x, float* y) {
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  const int row = blockIdx.x * 2 + tile.meta_group_rank(), k = tile.thread_rank();
  const float sum = cg::reduce(tile, A[row * 64 + k] * x[OR_BUG(1, k, k % 32)], cg::plus<float>());  // 1
  if (k == 0) y[row] = sum;
}
