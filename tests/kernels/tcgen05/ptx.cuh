// One macro for each instruction that these kernels use, so that a finding names the line that uses it.
#pragma once
#ifndef GROUP
#define GROUP "1"
#endif
using Word = unsigned;
using Wide = unsigned long long;
struct alignas(64) CUtensorMap { Wide opaque[16]; };

__device__ inline Word address(const void* p) { return (Word)__cvta_generic_to_shared(p); }
// A K-major tile whose groups of eight rows are `stride` bytes apart.
__device__ inline Wide describe(const void* p, Wide leading, Wide stride, Wide mode, Wide version = 1) {
  return (address(p) & 0x3ffff) >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | version << 46 | mode << 61;
}
__device__ constexpr Word shape(Word m, Word n) { return n / 8 << 17 | m / 16 << 24; }
constexpr Word BF16 = 1 << 4 | 1 << 7 | 1 << 10, F16 = 1 << 4, SPARSE = 1 << 2, UE8M0 = 1 << 23;

#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")
#define INIT(barrier, count) PTX("mbarrier.init.shared.b64 [%0], %1;", "r"(address(&barrier)), "r"(count))
#define ARRIVE(barrier) PTX("mbarrier.arrive.shared.b64 _, [%0];", "r"(address(&barrier)))
#define EXPECT(barrier, bytes) PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(address(&barrier)), "r"(Word(bytes)))
#define WAIT(barrier, parity) PTX("{ .reg .pred p; W: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra W; }", "r"(address(&barrier)), "r"(parity))
#define CLUSTER_SYNC() PTX("barrier.cluster.arrive; barrier.cluster.wait;")
#define LOAD(to, map, x, y, barrier) PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.cta_group::" GROUP " [%0], [%1, {%2, %3}], [%4];", "r"(address(to)), "l"(&map), "r"(x), "r"(y), "r"(barrier))
#define ALLOC(slot, columns) PTX("tcgen05.alloc.cta_group::" GROUP ".sync.aligned.shared::cta.b32 [%0], %1;", "r"(address(&slot)), "r"(columns + 0 * threadIdx.y))
#define RELINQUISH() PTX("tcgen05.relinquish_alloc_permit.cta_group::" GROUP ".sync.aligned;")
#define DEALLOC(start, columns) PTX("tcgen05.dealloc.cta_group::" GROUP ".sync.aligned.b32 %0, %1;", "r"(start), "r"(columns))
#define MMA(d, a, b, descriptor, accumulate) PTX("{ .reg .pred p; setp.ne.b32 p, %4, 0; tcgen05.mma.cta_group::" GROUP ".kind::f16 [%0], %1, %2, %3, p; }", "r"(d), "l"(a), "l"(b), "r"(descriptor), "r"(Word(accumulate)))
#define SCALED_MMA(d, a, b, descriptor, sa, sb, accumulate) PTX("{ .reg .pred p; setp.ne.b32 p, %6, 0; tcgen05.mma.cta_group::1.kind::mxf8f6f4.block_scale [%0], [%1], %2, %3, [%4], [%5], p; }", "r"(d), "r"(a), "l"(b), "r"(descriptor), "r"(sa), "r"(sb), "r"(Word(accumulate)))
#define COPY(to, from) PTX("tcgen05.cp.cta_group::1.32x128b.warpx4 [%0], %1;", "r"(to), "l"(from))
#define COMMIT(barrier) PTX("tcgen05.commit.cta_group::" GROUP ".mbarrier::arrive::one.shared::cluster.b64 [%0];", "r"(address(&barrier)))
#define COMMIT_TO(barrier, mask) PTX("tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%0], %1;", "r"(address(&barrier)), "h"((short)(mask)))
#define LD(v, from) asm volatile("tcgen05.ld.sync.aligned.32x32b.x4.b32 {%0,%1,%2,%3}, [%4];" : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w) : "r"(from) : "memory")
#define ST(to, v) PTX("tcgen05.st.sync.aligned.32x32b.x4.b32 [%0], {%1,%2,%3,%4};", "r"(to), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w))
#define WAIT_LD() PTX("tcgen05.wait::ld.sync.aligned;")
#define WAIT_ST() PTX("tcgen05.wait::st.sync.aligned;")
#define BEFORE() PTX("tcgen05.fence::before_thread_sync;")
#define AFTER() PTX("tcgen05.fence::after_thread_sync;")
