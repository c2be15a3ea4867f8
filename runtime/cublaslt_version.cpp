#include <lanewise/runtime/cublaslt_version.hpp>

#include <lanewise/runtime/toolkit.hpp>

namespace lw::runtime {

std::string cublaslt_version(const SharedLibrary& library) {
  std::size_t (*get_version)() = nullptr;
  library.bind(get_version, "cublasLtGetVersion");
  return cublas_version_text(get_version());
}

}  // namespace lw::runtime
