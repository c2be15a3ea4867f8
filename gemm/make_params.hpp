#pragma once

#include <lanewise/gemm/config.cuh>
#include <lanewise/gemm/params.cuh>

namespace lw::gemm {

/// The kernel's parameter, for launching a kernel built with nvcc. A and B are aligned, and so is D for TMA.
Params make_params(const Config& config, const GlobalMatrix& a, const GlobalMatrix& b, const GlobalMatrix& d,
                   int batches = 1);

}  // namespace lw::gemm
