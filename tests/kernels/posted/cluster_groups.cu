// check: --grid 4 --block 64 --arg A=f16:4x256 --arg B=f16:256x1 --arg D=f32:4x1
// bugs: race race
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>
#include "bugs.cuh"
namespace cg = cooperative_groups;
// A matrix times a vector. Each block of the cluster takes a quarter of k, and then adds up one row.
__global__ void __cluster_dims__(4, 1, 1) gemv(const half2* A, const half2* x, float* y) {
  __shared__ float partial[4];
  cg::cluster_group cluster = cg::this_cluster();
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const int k = cluster.block_rank() * 32 + warp.thread_rank();
  for (int row = warp.meta_group_rank(); row < 4; row += 2) {
    const float2 a = __half22float2(A[row * 128 + k]), b = __half22float2(x[k]);
    const float sum = cg::reduce(warp, a.x * b.x + a.y * b.y, cg::plus<float>());
    if (warp.thread_rank() == 0) partial[row] = sum;  // 1
  }
  if (BUG == 1) __syncthreads(); else cluster.sync();
  if (threadIdx.x == 0) {
    float sum = 0;
    for (int rank = 0; rank < 4; ++rank) sum += cluster.map_shared_rank(partial, rank)[cluster.block_rank()];  // 1 2
    y[blockIdx.x] = sum;
  }
  if (BUG != 2) cluster.sync();
}
