#pragma once

namespace lw::validators {

/// The verifier cannot run a user's functors, but it knows these, which exercise the same paths. The epilogue is
/// |x + 1·first input + 2·second input + …|, and the combiner is first² - 1 + the others, which does not keep zeros.
inline constexpr const char* sample_epilogue = "WeightedMagnitude";
inline constexpr const char* sample_combiner = "SquareFirst";
inline constexpr const char* sample_functors = R"(
struct WeightedMagnitude {
  template <class T, class... Inputs>
  __device__ T operator()(T x, Inputs... inputs) const {
    [[maybe_unused]] T weight = 0;
    ((x += ++weight * inputs), ...);
    return fabs(x);
  }
};
struct SquareFirst {
  template <class... Others>
  __device__ float operator()(float first, Others... others) const { return ((first * first - 1) + ... + others); }
};
)";

}  // namespace lw::validators
