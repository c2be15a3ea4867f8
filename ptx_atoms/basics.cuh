// What device headers use in place of the standard library, which NVRTC lacks.
#pragma once

#ifdef __CUDACC__
#define LW_HD __host__ __device__
#define LW_DEVICE __device__ __forceinline__
#else
#define LW_HD
#endif

namespace lw {

using Word = unsigned int;
using DoubleWord = unsigned long long;

inline constexpr int warp_lanes = 32;
inline constexpr int warpgroup_warps = 4;
inline constexpr int warpgroup_lanes = warpgroup_warps * warp_lanes;

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <class Int>
LW_HD constexpr Int ceil_div(Int value, Int divisor) {
  return (value + divisor - 1) / divisor;
}

template <class Int>
LW_HD constexpr Int round_up(Int value, Int multiple) {
  return ceil_div(value, multiple) * multiple;
}

template <class Value, class... Choices>
LW_HD constexpr bool is_one_of(Value value, Choices... choices) {
  return ((value == choices) || ...);
}

}  // namespace lw
