#pragma once

#include <cstddef>
#include <string>

#include <lanewise/runtime/shared_library.hpp>

namespace lw::runtime {

/// Such as "13.1.0", of a loaded `cublaslt_library`.
std::string cublaslt_version(const SharedLibrary& library);

}  // namespace lw::runtime
