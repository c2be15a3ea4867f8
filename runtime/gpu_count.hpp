#pragma once

#include <vector>

namespace lw::runtime {

/// Found in a child, so that this process can still start children that use CUDA.
int count_gpus();

/// Their numbers. With none it gives 0, because opening that says why there is none.
std::vector<int> all_gpus();

}  // namespace lw::runtime
