// Kernels for tests/cli/test_check_ordering.py. A comment gives each one's options, and then the model-labelled verdict
// for each value of `v`: ok, or the first error's kind and words of its message.
#define KERNEL(name) extern "C" __global__ void name(int* data, int* flag, int* out, int v)
#define PAIR(name) extern "C" __global__ void __cluster_dims__(2) name(int* data, int* flag, int* out, int v)
#define PTX(...) asm volatile(__VA_ARGS__ : "memory")
// NOLINTBEGIN(misc-unused-parameters): every kernel takes the same buffers.
#define T threadIdx.x
#define B blockIdx.x
using u32 = unsigned;

__device__ u32 at(const volatile void* p) { return __cvta_generic_to_shared(const_cast<const void*>(p)); }
__device__ u32 peer(const void* p) { u32 a; asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(a) : "r"(at(p)), "r"(B ^ 1)); return a; }
__device__ void meet() { PTX("barrier.cluster.arrive; barrier.cluster.wait;" ::); }
__device__ void meet_relaxed() { PTX("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::); }
__device__ void init(void* barrier, int count) { PTX("mbarrier.init.shared.b64 [%0], %1;" :: "r"(at(barrier)), "r"(count)); }
#define WAIT(how, barrier) PTX("{ .reg .pred p; again: mbarrier.try_wait.parity" how ".shared.b64 p, [%0], 0; @!p bra again; }" :: "r"(at(barrier)))
// The compiler can neither merge nor drop these.
__device__ int load(const int* p) { int x; PTX("ld.s32 %0, [%1];" : "=r"(x) : "l"(p)); return x; }
__device__ int acquire(const int* p) { int x; PTX("ld.acquire.gpu.s32 %0, [%1];" : "=r"(x) : "l"(p)); return x; }
__device__ int load_cached(const int* p) { int x; PTX("ld.global.nc.s32 %0, [%1];" : "=r"(x) : "l"(p)); return x; }

// --grid 2 --block 64: ok | race without acquiring | race without acquiring | race __threadfence() | race __threadfence() | ok | race scope | ok
KERNEL(flag_between_blocks) {
  if (B == 0) {
    if (v == 4) __threadfence();
    data[T] = T + 1;
    if (v == 3) __threadfence_block(); else if (v != 4) __threadfence();
    __syncthreads();
    if (T == 0) { if (v == 6) atomicExch_block(flag, 1); else atomicExch(flag, 1); }
    return;
  }
  if (T == 0) {
    if (v == 5) while (!acquire(flag)) {} else while (!*(volatile int*)flag) {}
    if (v == 2) __threadfence_block(); else if (v != 1 && v != 5 && v != 7) __threadfence();
  }
  __syncthreads();
  out[T] = v == 7 ? ((volatile int*)data)[T] : load(data + T);
}

// --block 64: ok | race without acquiring | race nothing orders
KERNEL(flag_within_a_block) {
  __shared__ int box, ready;
  if (T == 0) ready = 0;
  __syncthreads();
  if (T == 0) {
    if (v == 2) __threadfence_block();
    box = 7;
    if (v != 2) __threadfence_block();
    *(volatile int*)&ready = 1;
  } else if (T == 32) {
    while (!*(volatile int*)&ready) {}
    if (v != 1) __threadfence_block();
    *out = load(&box);
  }
}

// --grid 5 --block 64: ok | race without acquiring | race nothing orders
KERNEL(spin_lock) {
  if (T % 32 != 0) return;
  while (atomicCAS(flag, 0, 1) != 0) {}
  if (v != 1) __threadfence();
  *out = load(out) + 1;
  if (v != 2) __threadfence();
  atomicExch(flag, 0);
}

// --grid 40 --block 64: ok | race nothing orders
KERNEL(last_block_sums_and_resets) {
  __shared__ bool last;
  if (T == 0) {
    data[B] = B + 1;
    if (v == 0) __threadfence();
    last = atomicInc((u32*)flag, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (last && T < gridDim.x) out[T] = data[T];
  if (last && T == 33) *flag = 0;
}

// --grid 3 --block 1: ok | race nothing orders
KERNEL(turns_then_reset) {
  while (acquire(flag) < (v == 1 && B == 2 ? 0 : B)) {}
  if (B == 2) *flag = 0;
  else PTX("fence.acq_rel.gpu; red.relaxed.gpu.add.s32 [%0], 1;" :: "l"(flag));
}

// --block 1024: race thread 0 | race thread 32 | race thread 64 | race thread 96 | ok
KERNEL(one_of_many_readers) {
  __shared__ int box;
  if (T == 0) box = 1;
  __syncthreads();
  int sum = 0;
  for (int i = 0; i < 3; ++i) sum += load(&box);
  atomicAdd(out, sum);
  if (v == 4 || T / 32 != v) PTX("bar.sync 1, %0;" :: "r"(v == 4 ? 1024 : 992));
  if (T == 1023) PTX("st.s32 [%0], 2;" :: "l"(&box));
}

// --grid 6 --block 1: race another block | race another block | race another block | race another block | race another block | ok
KERNEL(one_of_many_reading_blocks) {
  if (B < 5) {
    if (B == v) __threadfence();
    out[B] = load(data);
    if (B != v) __threadfence();
    atomicAdd(flag, 1);
  } else {
    while (acquire(flag) < 5) {}
    *data = 9;
  }
}

// --block 96: ok | race nothing orders | race nothing orders
KERNEL(atomics_beside_plain_accesses) {
  __shared__ int sum;
  if (T == 0) sum = 0;
  if (v != 1) __syncthreads();
  if (T % 32 == 0) atomicAdd(&sum, T + 1);
  if (v != 2) __syncthreads();
  if (T == 64) *out = sum;
}

// --grid 4 --block 1: ok | race run first
KERNEL(waits_for_too_few) {
  if (B < 3) { data[B] = 100; __threadfence(); atomicAdd(flag, 1); return; }
  while (acquire(flag) < 3 - v) {}
  *out = data[0] + data[1] + data[2];
}

// --grid 2 --block 32: ok | race scope
KERNEL(scope_of_atomics) {
  if (v == 0) atomicAdd_block(out + B, 1); else atomicAdd_block(out, 1);
}

// --block 64: ok | race nothing orders | race nothing orders
KERNEL(look_ahead) {
  __shared__ int box[64];
  box[T] = T;
  __syncthreads();
  int next = load(box + 63 - T), sum = 0;
#pragma unroll 1
  for (int i = 0; i < 3; ++i) {
    sum += next;
    if (i == 2 && v != 2) __syncthreads();
    next = load(box + 63 - T);
  }
  PTX("st.s32 [%0], %1;" :: "l"(box + T), "r"(sum + 100));
  out[T] = v == 1 && next > 70 ? 0 : sum;
}

// --block 32: ok | race read-only cache
KERNEL(read_only_cache) {
  if (v == 0) out[T] = load_cached(data + T);
  data[T] = T + 100;
  __syncthreads();
  if (v == 1) out[T] = load_cached(data + 31 - T);
}

// --block 128: ok | race counted in its place | ok | divergence barrier 0
KERNEL(named_barriers) {
  if (v == 2 && T >= 64) __syncthreads();
  if (v == 3 && T < 32) __syncthreads();
  PTX("bar.sync %0, 64;" :: "r"(v == 0 ? 1 + T / 64 : v == 3 ? 0 : 1));
  if (v == 2 && T < 64) __syncthreads();
}

// --block 64: ok | race counted in its place
KERNEL(producer_and_consumer) {
  for (int i = 0; i < 3; ++i) {
    if (T >= 32) PTX("bar.arrive 1, 64;" ::); else PTX("bar.sync 1, 64;" ::);
    if (v == 1) for (int j = 0; j < 600 * (T / 32); ++j) __nanosleep(1);
    else if (T >= 32) PTX("bar.sync 2, 64;" ::); else PTX("bar.arrive 2, 64;" ::);
  }
}

// --grid 2 --block 32: ok | race .relaxed | ok | race .relaxed
PAIR(relaxed_cluster_barrier) {
  __shared__ int box[32];
  box[T] = T;
  if (v == 2) PTX("fence.acq_rel.cluster;" ::);
  if (v == 3) PTX("fence.mbarrier_init.release.cluster;" ::);
  if (v == 0) meet(); else meet_relaxed();
  PTX("ld.shared::cluster.s32 %0, [%1];" : "=r"(out[32 * B + T]) : "r"(peer(box + T)));
  meet_relaxed();
}

// --grid 2 --block 1: ok | race fence.mbarrier_init | race .release.cluster | race .acquire.cluster | ok
PAIR(mbarrier_between_blocks) {
  __shared__ long long full;
  __shared__ int box;
  init(&full, 1);
  if (v != 1) PTX("fence.mbarrier_init.release.cluster;" ::);
  meet_relaxed();
  PTX("st.shared::cluster.s32 [%0], 5;" :: "r"(peer(&box)));
  if (v == 2 || v == 4) PTX("mbarrier.arrive.shared::cluster.b64 _, [%0];" :: "r"(peer(&full)));
  else PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" :: "r"(peer(&full)));
  if (v >= 3) WAIT("", &full); else WAIT(".acquire.cluster", &full);
  if (v == 4) PTX("st.s32 [%0], 6;" :: "l"(&box));
  out[B] = load(&box);
  meet();
}

// --block 64: ok | race .relaxed | race without acquiring | ok | race invalidated
KERNEL(relaxed_mbarrier) {
  __shared__ long long full;
  __shared__ int box;
  if (T == 0) init(&full, 1);
  __syncthreads();
  if (T == 0) {
    box = 5;
    if (v == 3) __threadfence_block();
    if (v % 2) PTX("mbarrier.arrive.relaxed.cta.shared.b64 _, [%0];" :: "r"(at(&full)));
    else PTX("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(at(&full)));
    if (v == 4) PTX("mbarrier.inval.shared.b64 [%0];" :: "r"(at(&full)));
  } else if (T == 32) {
    if (v >= 2) WAIT(".relaxed.cta", &full); else WAIT("", &full);
    if (v == 3) __threadfence_block();
    *out = load(&box);
  }
}

// --block 64: ok | race __syncwarp() | ok | race __syncwarp()
KERNEL(one_lane_signals_for_its_warp) {
  __shared__ long long full;
  if (T == 0) init(&full, 1);
  __syncthreads();
  if (T < 32) {
    data[T] = T + 100;
    if (v % 2 == 0) __syncwarp();
    if (T == 0 && v < 2) PTX("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(at(&full)));
    if (T == 0 && v >= 2) PTX("st.release.cta.s32 [%0], 1;" :: "l"(flag));
    return;
  }
  if (v < 2) WAIT("", &full); else while (!acquire(flag)) {}
  out[T] = load(data + T - 32);
}

#define BULK_STORE(to, from) PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 16; cp.async.bulk.commit_group;" :: "l"(to), "r"(at(from)))
// --grid 2 --block 1: ok | missing-wait without .read | missing-wait without .read | missing-wait async proxy | missing-wait without .read
KERNEL(bulk_store) {
  __shared__ int4 box;
  if (B == 1) {
    while (!acquire(flag)) {}
    if (v < 2) *out = *data;
    return;
  }
  box = {1, 2, 3, 4};
  if (v == 3) PTX("fence.proxy.async.global;" ::); else PTX("fence.proxy.async;" ::);
  BULK_STORE(data, &box);
  if (v % 3 == 0) PTX("cp.async.bulk.wait_group 0;" ::); else PTX("cp.async.bulk.wait_group.read 0;" ::);
  box.x = 9;
  if (v == 2) out[1] = *data;
  if (v == 4) { PTX("fence.proxy.async;" ::); BULK_STORE(data, &box); PTX("cp.async.bulk.wait_group 0;" ::); }
  __threadfence();
  atomicExch(flag, 1);
}

// --block 1: ok | missing-wait still be reading | missing-wait fence.proxy.async.global
KERNEL(bulk_load) {
  __shared__ int4 box;
  __shared__ long long full;
  init(&full, 1);
  if (v == 2) *data = 50;
  PTX("fence.proxy.async.shared::cta; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 16;" :: "r"(at(&full)));
  PTX("cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], 16, [%2];" :: "r"(at(&box)), "l"(data), "r"(at(&full)));
  if (v == 1) *data = 60;
  WAIT("", &full);
  *data = box.y + 70;
}

// --block 384: ok | divergence at most 2016 | divergence gives up
extern "C" __global__ void __launch_bounds__(384, 1) register_pool(int* data, int* flag, int* out, int v) {
  if (T < 128) { if (v != 2) PTX("setmaxnreg.dec.sync.aligned.u32 40;" ::); return; }
  if (v == 1) PTX("setmaxnreg.inc.sync.aligned.u32 240;" ::); else PTX("setmaxnreg.inc.sync.aligned.u32 232;" ::);
  atomicAdd(out, 1);
}

// ptxas mends this one, and such a build is not cached.
#ifdef WGMMA
// -D WGMMA --block 128: ok | missing-wait another wgmma.fence | ok
KERNEL(fence_after_scaling) {
  __shared__ __align__(1024) short tile[128];
  tile[T] = 0x3c00;
  PTX("fence.proxy.async;" ::);
  __syncthreads();
  float d[4] = {};
#pragma unroll 1
  for (int i = 0; i < 2; ++i) {
    if (i == 0 || v == 0) PTX("wgmma.fence.sync.aligned;" ::);
    PTX("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, {%4,%4,%4,%4}, %5, 1, 1, 1, 0; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(0x3c003c00), "l"(at(tile) >> 4 | 8ull << 16 | 8ull << 32));
    if (v != 2) asm volatile("mul.f32 %0, %0, 0.5;" : "+f"(d[0]));
  }
  out[T] = d[0] + d[3];
}
#endif
// NOLINTEND(misc-unused-parameters)
