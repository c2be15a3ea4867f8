// Seeded random kernels, and random problems for each. It needs no GPU.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <lanewise/gemm/dispatch/dispatch.hpp>

namespace lw::validators {

struct GemmCase {
  gemm::Config config;
  gemm::Problem problem;
  std::optional<int> splits;
};

inline constexpr int most_fuzzed_kernels = 200;

/// Ten problems a kernel until there are `most_fuzzed_kernels`, and then more for each. Kernels take the pipelines,
/// types and partitioners in turn. One whose cluster splits k leaves its shallowest problems to a twin that does not.
/// About a third are sparse, f32tc, gated, invariant, or have row or block scales or two fp8 types, in turn.
/// From 1000 problems up, the last two have a tensor of more than 2^31 elements.
std::vector<GemmCase> gemm_cases(const runtime::Device& device, int count, std::uint64_t seed);

/// Random settings for every pipeline and type. About half of them are legal for `arch`.
std::vector<gemm::Config> gemm_configs(Arch arch, int count, std::uint64_t seed);

}  // namespace lw::validators
