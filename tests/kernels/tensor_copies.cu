// A box that overhangs its tensor, in by TMA and out again.
// check: --block 32 --arch sm_90
// with: -DX=0 -DY=0 --arg in=f32:20x40:box=16x32 --arg out=f32:12x36:zero:box=16x32 | -DX=16 -DY=9 --arg in=f32:20x40:box=16x32:swizzle=128 --arg out=f32:12x36:zero:box=16x32
// with: -DX=-8 -DY=-3 --arg in=f32:20x40:box=16x32:nan --arg out=f32:12x36:zero:box=16x32:swizzle=128
#include "common.cuh"

KERNEL(const __grid_constant__ Map in, const __grid_constant__ Map out) {
  __shared__ alignas(1024) float tile[16 * 32];
  __shared__ u64 state;
  const u32 full = shared_address(&state), at = shared_address(tile);
  if (thread() != 0) return;
  init_barrier(full, 1);
  expect_bytes(full, sizeof tile);
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(at), "l"(&in), "r"(X), "r"(Y), "r"(full) : "memory");
  wait_for(full, 0);
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&out), "r"(8), "r"(2), "r"(at) : "memory");
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}
