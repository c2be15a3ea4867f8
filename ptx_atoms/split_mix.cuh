// Steele, Lea and Flood's SplitMix64, which gives the host and the GPU the same random numbers.
#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw {

inline constexpr DoubleWord split_mix_step = 0x9e3779b97f4a7c15;

LW_HD constexpr DoubleWord split_mix_scramble(DoubleWord state) {
  state = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
  state = (state ^ state >> 27) * 0x94d049bb133111eb;
  return state ^ state >> 31;
}

/// The generator's output number `index`, from 0.
LW_HD constexpr DoubleWord split_mix(DoubleWord seed, DoubleWord index) {
  return split_mix_scramble(seed + (index + 1) * split_mix_step);
}

}  // namespace lw
