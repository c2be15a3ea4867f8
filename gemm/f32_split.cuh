// f32tc's first pass, after Ootomo and Yokota (2022). Each line of A and B is scaled by a power of two, and each
// element split into two f16 halves. Laid end to end along k, three planes of those make one f16 GEMM:
//     A: low, high, high        B: high, low, high
#pragma once

#include <lanewise/gemm/config/memory.cuh>
#include <lanewise/gemm/config/params.cuh>
#ifdef __CUDACC__
#include <lanewise/ptx_atoms/convert.cuh>
#include <lanewise/ptx_atoms/dependent_launch.cuh>
#endif

namespace lw::gemm {

inline constexpr int split_threads = 256;

/// The exponent of a line's largest element, once it is scaled: the greatest that cannot round beyond f16's range.
inline constexpr int split_top_exponent = 14;

/// Whether a line keeps true f32's error bound, k·2^-24·Σ|a·b|, when it is split. The exponents are those of its
/// largest and its least nonzero element.
LW_HD constexpr bool split_holds(int largest, int least, int k) {
  // Within this, the scales and the sums that they multiply stay normal numbers. Infinity and NaN lie beyond it.
  constexpr int widest_exponent = 45;
  // A scaled element errs by up to 2^-36, which from 2^-8 / k on is a sixteenth of the bound at most.
  int least_scaled = -8;
  for (; k > 1 && least_scaled > -24; k /= 2) --least_scaled;
  return largest >= -widest_exponent && largest <= widest_exponent &&
         least - largest + split_top_exponent >= least_scaled;
}

struct SplitJob {
  GlobalMatrix from;  ///< Its lines run along k.
  GlobalMatrix to;
  float* scales;  ///< What each line of the product is multiplied by in the end.
  Word blocks;    ///< One for each line of each batch.
};

struct SplitJobs {
  SplitJob a;
  SplitJob b;
  Word* lossy;
};

#ifdef __CUDACC__

/// The largest of the block's values.
LW_DEVICE Word block_max(Word value, Word (&room)[split_threads / warp_lanes]) {
  for (int distance = warp_lanes / 2; distance > 0; distance /= 2)
    value = max(value, __shfl_xor_sync(~0U, value, distance));
  if (threadIdx.x % warp_lanes == 0) room[threadIdx.x / warp_lanes] = value;
  __syncthreads();
  for (const Word other : room) value = max(value, other);
  return value;
}

extern "C" __global__ void __launch_bounds__(split_threads) gemm_split(const __grid_constant__ SplitJobs jobs) {
  follow_earlier_kernels();
  const bool is_a = blockIdx.x < jobs.a.blocks;
  const SplitJob& job = is_a ? jobs.a : jobs.b;
  const Word block = blockIdx.x - (is_a ? 0 : jobs.a.blocks);
  const auto line_of = [&](const GlobalMatrix& matrix) {
    const auto lines = static_cast<Word>(job.from.lines);
    return static_cast<char*>(matrix.data) + block / lines * matrix.batch_bytes + block % lines * matrix.pitch_bytes;
  };
  const auto* const from = reinterpret_cast<const float*>(line_of(job.from));
  const int k = job.from.line_elements;

  // Magnitudes order as their bits do. Negated, the least nonzero one is the largest.
  Word largest = 0;
  Word least_negated = 0;
#pragma unroll 8
  for (int i = threadIdx.x; i < k; i += split_threads) {
    const Word magnitude = __float_as_uint(fabsf(__ldg(from + i)));
    largest = max(largest, magnitude);
    least_negated = max(least_negated, 0 - magnitude);
  }
  __shared__ Word rooms[2][split_threads / warp_lanes];
  const auto exponent = [](Word magnitude) { return static_cast<int>(magnitude >> 23) - 127; };
  largest = block_max(largest, rooms[0]);
  const int top = largest == 0 ? 0 : exponent(largest);
  if (largest != 0 && !split_holds(top, exponent(0 - block_max(least_negated, rooms[1])), k)) {
    if (threadIdx.x == 0) atomicOr(jobs.lossy, 1);
    return;
  }
  const auto power_of_two = [](int power) { return __uint_as_float(static_cast<Word>(127 + power) << 23); };
  if (threadIdx.x == 0) job.scales[block] = power_of_two(top - split_top_exponent);

  const float scale = power_of_two(split_top_exponent - top);
  const int pairs = job.to.line_elements / split_planes / 2;
  auto* const to = reinterpret_cast<Word*>(line_of(job.to));
#pragma unroll 4
  for (int i = threadIdx.x; i < pairs; i += split_threads) {
    const float first = 2 * i < k ? scale * __ldg(from + 2 * i) : 0;
    const float second = 2 * i + 1 < k ? scale * __ldg(from + 2 * i + 1) : 0;
    const Word high = pack<Type::f16>(first, second);
    const Word low = pack<Type::f16>((first - f16_value(high & 0xffff)) * low_half_gain,
                                     (second - f16_value(high >> 16)) * low_half_gain);
    to[i] = is_a ? low : high;
    to[pairs + i] = is_a ? high : low;
    to[2 * pairs + i] = high;
  }
}

#endif

}  // namespace lw::gemm
