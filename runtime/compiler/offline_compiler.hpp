// The toolkit's own ptxas, for what NVRTC cannot do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/ptx_atoms/targets.cuh>
#include <lanewise/runtime/compiler/ptxas_report.hpp>

namespace lw::runtime {

/// What ptxas has against `ptx`. Unset if there is no ptxas that knows its version and target.
std::optional<std::vector<PtxasError>> ptxas_refusals(const std::string& ptx, Arch arch);

/// Machine code in which nothing is fused that the PTX keeps apart. Throws Unavailable.
std::string assemble_unfused(const std::string& ptx, Arch arch);

}  // namespace lw::runtime
