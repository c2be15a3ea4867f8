// The toolkit's own nvcc and ptxas, for what NVRTC cannot do.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/ptx_atoms/targets.cuh>
#include <lanewise/runtime/compiler/ptxas_report.hpp>

namespace lw::runtime {

/// A file that may have host code and host headers.
struct OfflineSource {
  std::string file;  ///< An absolute path.
  Arch target;
  std::vector<std::string> options;
  std::vector<std::string> include_folders;
  std::vector<std::string> defines;  ///< NAME or NAME=VALUE.
  std::string appendix;              ///< Code that is to follow the file's own.
  bool uses_lanewise = false;        ///< Whether it includes device headers as `<lanewise/…>`.
};

/// As C++20, or failing that C++17. Throws CompileError, and BadInput for a path that a shell would expand.
/// `preprocessed` gets the file as the compiler saw it, with line markers.
std::string ptx_by_nvcc(const std::filesystem::path& nvcc, const OfflineSource& source,
                        std::string* preprocessed = nullptr);

/// What ptxas has against `ptx`. Unset if there is no ptxas that knows its version and target.
std::optional<std::vector<PtxasError>> ptxas_refusals(const std::string& ptx, Arch arch);

/// Machine code in which nothing is fused that the PTX keeps apart. Throws Unavailable.
std::string assemble_unfused(const std::string& ptx, Arch arch);

}  // namespace lw::runtime
