// The toolkit's own barrier, asynchronous copies and tiles.
// check: --block 64 --arg in=s32:1x256 --arg out=s32:1x64:zero
// with: -DTILE=8 | -DTILE=32 --arch sm_90
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <cuda/barrier>

#include "common.cuh"

namespace cg = cooperative_groups;

KERNEL(const int* in, int* out) {
  __shared__ alignas(16) int tile[256];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const auto block = cg::this_thread_block();
  if (thread() == 0) init(&barrier, 64);
  block.sync();
  cuda::memcpy_async(block, tile, in, cuda::aligned_size_t<16>(sizeof tile), barrier);
  barrier.arrive_and_wait();
  out[thread()] = cg::reduce(cg::tiled_partition<TILE>(block), tile[255 - 3 * thread()], cg::plus<int>());
}
