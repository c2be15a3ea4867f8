// ldmatrix, movmatrix and stmatrix.
// check: --block 32 --arg in=u32:1x128 --arg out=u32:1x128:zero
// with: -DLOAD=x4 -DSTORE=x4 | -DLOAD=x4 -DSTORE=x4.trans
// with: -DLOAD=x4.trans -DSTORE=x4 | -DLOAD=x4.trans -DSTORE=x4.trans
#include "common.cuh"

KERNEL(const uint4* in, uint4* out) {
  __shared__ uint4 tile[32];
  uint4 r;
  tile[thread()] = in[thread()];
  __syncwarp();
  asm volatile("ldmatrix.sync.aligned.m8n8." TEXT(LOAD) ".shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "r"(shared_address(&tile[thread() * 5 % 32])) : "memory");
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(r.y));
  __syncwarp();
  asm volatile("stmatrix.sync.aligned.m8n8." TEXT(STORE) ".shared.b16 [%4], {%0,%1,%2,%3};" ::"r"(r.x), "r"(r.y), "r"(r.z), "r"(r.w), "r"(shared_address(&tile[thread() ^ 9])) : "memory");
  __syncwarp();
  out[thread()] = tile[thread()];
}
