#pragma once

#include <lanewise/ptx_atoms/sm_limits.cuh>

namespace lw::gemm {

using lw::limits_of;
using lw::SmLimits;

}  // namespace lw::gemm
