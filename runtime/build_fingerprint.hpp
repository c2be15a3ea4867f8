// What tells one build's kernels from another's.
#pragma once

#include <string>

namespace lw::runtime {

/// Names the compiler and the source of every device header.
std::string build_fingerprint();

}  // namespace lw::runtime
