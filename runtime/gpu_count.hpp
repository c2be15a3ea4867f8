#pragma once

namespace lw::runtime {

/// Found in a child, so that this process can still start children that use CUDA.
int count_gpus();

}  // namespace lw::runtime
