#pragma once

#include <string>
#include <vector>

namespace lw::runtime {

/// Found in a child, so that this process can still start children that use CUDA. It is 0 only where there is no driver
/// and no GPU, or where CUDA_VISIBLE_DEVICES hides them. Throws Unavailable where a GPU is there but cannot be used.
int count_gpus();

/// Of those that can be used. Unlike the others here, it starts CUDA in this process.
std::vector<std::string> gpu_names();

/// Their numbers. With none it gives 0, because opening that says why there is none.
std::vector<int> all_gpus();

}  // namespace lw::runtime
