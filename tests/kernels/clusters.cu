// Blocks read and add to one another's shared memory.
// check: --block 64 --grid 8 --arg out=u32:8x64:zero
// with: -DBLOCKS=2 | -DBLOCKS=4 | -DBLOCKS=8
#include <cooperative_groups.h>

#include "common.cuh"

extern "C" __global__ void __cluster_dims__(BLOCKS, 1, 1) kernel(u32* out) {
  __shared__ u32 tile[64], total;
  const auto cluster = cooperative_groups::this_cluster();
  tile[threadIdx.x] = noise(thread());
  if (threadIdx.x == 0) total = 0;
  cluster.sync();
  const u32 theirs = *cluster.map_shared_rank(&tile[63 - threadIdx.x], (cluster.block_rank() + 1) % BLOCKS);
  atomicAdd(cluster.map_shared_rank(&total, threadIdx.x % BLOCKS), theirs);
  cluster.sync();
  out[thread()] = theirs ^ total;
}
