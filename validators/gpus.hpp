// Which GPUs a command is to use.
#pragma once

#include <string>
#include <vector>

namespace lw::validators {

/// Found without using CUDA in this process.
int count_gpus();

/// The GPUs that "all" or a number names.
std::vector<int> gpus_named(const std::string& choice);

}  // namespace lw::validators
