// Compiling a user's file with nvcc, through the cache.
#pragma once

#include <lanewise/debug/check/request.hpp>

namespace lw::debug {

struct NvccJob {
  enum class Output : unsigned char { ptx, debug_ptx, object };
  std::filesystem::path file;  ///< An absolute path.
  Arch arch;
  Output output = Output::ptx;  ///< An object holds its kernels as PTX alone.
  std::string preamble;         ///< These two are code to go before and after the file's own.
  std::string appendix;
};

struct Compiled {
  std::string output;
  std::string own_code;  ///< For `Output::ptx`: the file and its own headers, preprocessed.
  std::string notes;     ///< Where headers were found, a sentence on each line.
};

/// As C++20, or failing that C++17. Headers are looked for nearby, and PyTorch's have a stand-in. Throws CompileError,
/// and BadInput for a path that a shell would expand.
Compiled compile_by_nvcc(const std::filesystem::path& nvcc, const KernelRequest& request, const NvccJob& job);

/// A file of debug/ that travels inside the binary.
std::string_view embedded_file(std::string_view name);

}  // namespace lw::debug
