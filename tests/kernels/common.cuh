// Kernels that the emulator must run as a GPU does. A file's `check:` line has the options of `lanewise check`, and
// its `with:` lines the variants, between bars.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

#define KERNEL extern "C" __global__ void kernel
#define QUOTED(words) #words
#define TEXT(words) QUOTED(words)

__device__ inline u32 thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline u32 shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ inline u64 noise(u64 x) {
  x = (x + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9;
  return x ^ x >> 32;
}

// Bits that are often extreme, both as an integer and as a floating-point number, and often near one.
template <class T>
__device__ T edgy(int which) {
  constexpr int bits = 8 * sizeof(T);
  const u64 random = noise(thread() * 8 + which), top = u64{1} << (bits - 1);
  const u64 sign = random >> 7 & 1 ? top : 0;
  switch (random % 11) {
    case 0: return sign;
    case 1: return sign | (random >> 8) % 70;
    case 2: return sign | (top - 1);
    case 3: return sign | (bits == 16 ? 0x7c00 : bits == 32 ? 0x7f800000 : 0x7ff0000000000000);
    case 4: return noise(random);
    case 5: return sign | (top >> 1 | (noise(random) & 0x1f) << (bits - 14));
    default: return sign | ((top >> 1) - (top >> 6) + (noise(random) & ((top >> 5) - 1)));
  }
}

template <int Bits> struct Sized;
template <> struct Sized<16> { using Type = u16; };
template <> struct Sized<32> { using Type = u32; };
template <> struct Sized<64> { using Type = u64; };
template <int Bits> using Word = typename Sized<Bits>::Type;

// Runs PTX that sets d from a, b and c, of the given widths, and stores d in this thread's next column.
#define OP(D, S, text)                                                                                      \
  {                                                                                                         \
    u64 result;                                                                                             \
    asm volatile("{.reg .b" TEXT(D) " d; .reg .b" TEXT(S) " a, b, c; .reg .b32 n, m; .reg .pred p, q;\n"   \
                 "cvt.u" TEXT(S) ".u64 a, %1; cvt.u" TEXT(S) ".u64 b, %2; cvt.u" TEXT(S) ".u64 c, %3;\n"    \
                 "mov.b32 n, %4; mov.b32 m, %5;\n" text ";\ncvt.u64.u" TEXT(D) " %0, d;}"                   \
                 : "=l"(result)                                                                             \
                 : "l"(u64{edgy<Word<S>>(0)}), "l"(u64{edgy<Word<S>>(1)}), "l"(u64{edgy<Word<S>>(2)}),      \
                   "r"(u32(noise(thread()) % 70)), "r"(u32(noise(~thread()) % 40)));                        \
    out[thread() * 16 + column++] = result;                                                                 \
  }
#define OPS(body)    \
  KERNEL(u64* out) { \
    int column = 0;  \
    body             \
  }

struct alignas(64) Map { u64 opaque[16]; };

__device__ inline void init_barrier(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1; fence.proxy.async;" ::"r"(barrier), "r"(arrivals) : "memory");
}

__device__ inline void expect_bytes(u32 barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

__device__ inline void wait_for(u32 barrier, int parity) {
  asm volatile("{.reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra AGAIN;}" ::"r"(barrier), "r"(parity) : "memory");
}
