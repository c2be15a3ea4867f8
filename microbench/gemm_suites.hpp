#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/form.cuh>

namespace lw::microbench {

/// The last is "all".
std::vector<std::string> gemm_suite_names();
/// Throws BadInput for an unknown name.
std::vector<Shape> gemm_suite(std::string_view name);

}  // namespace lw::microbench
