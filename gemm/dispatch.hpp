// From a problem and a GPU to a kernel's configuration. It does not need the GPU to be present.
#pragma once

#include <optional>
#include <vector>

#include <lanewise/gemm/config.cuh>
#include <lanewise/gemm/problem.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::gemm {

/// What the caller insists on. Dispatch chooses the rest.
struct Choice {
  std::optional<PipelineKind> pipeline;
  std::optional<Shape> block;
  std::optional<Shape> warp;
  std::optional<int> stages;
  std::optional<Cluster> cluster;
  std::optional<int> band;
};

/// Those that `device` can run, fastest first. Throws Unavailable before sm_80.
std::vector<PipelineKind> pipelines_for(const runtime::Device& device);

/// Throws BadInput with the rule that `choice` breaks, or Unavailable if `device` lacks its pipeline.
Config choose(const runtime::Device& device, const Problem& problem, const Choice& choice = {});

}  // namespace lw::gemm
