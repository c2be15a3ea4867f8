// Internal to this layer: which kernels a GEMM job runs, and which of them meet.
#pragma once

#include <vector>

#include <lanewise/microbench/gemm.hpp>

namespace lw::microbench::detail {

struct Entrant {
  SuiteCase origin;
  gemm::Selection selection;
};

/// All have one problem, so they meet the same rivals.
using Heat = std::vector<Entrant>;

/// Refuses a bad choice before any work is done.
std::vector<Heat> heats_of(const runtime::Device& device, const GemmJob& job);

}  // namespace lw::microbench::detail
