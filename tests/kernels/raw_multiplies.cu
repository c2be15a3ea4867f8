// mma on arbitrary bits.
// check: --block 32 --arg out=u32:32x4:zero
// with: -DFORM=m16n8k16.row.col.f32.f16.f16.f32 | -DFORM=m16n8k16.row.col.f32.bf16.bf16.f32
// with: -DFORM=m16n8k8.row.col.f32.tf32.tf32.f32 | -DFORM=m16n8k32.row.col.s32.u8.s8.s32
// with: -DFORM=m16n8k64.row.col.s32.s4.u4.s32 | -DFORM=m16n8k32.row.col.f32.e4m3.e5m2.f32
#include "common.cuh"

KERNEL(uint4* out) {
  u32 x[6];
  for (int i = 0; i < 6; ++i) x[i] = noise(thread() * 6 + i) & 0xbbf7bbf7;
  uint4 d{};
  asm("mma.sync.aligned." TEXT(FORM) " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" : "+r"(d.x), "+r"(d.y), "+r"(d.z), "+r"(d.w) : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(x[4]), "r"(x[5]));
  out[thread()] = d;
}
