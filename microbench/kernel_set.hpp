// Internal to this layer: many small kernels, compiled and disassembled in a few modules, on all cores.
#pragma once

#include <functional>
#include <memory>

#include <lanewise/microbench/proof.hpp>

namespace lw::microbench {

struct ProbeKernel {
  std::string header;  ///< In microbench/.
  std::string call;    ///< A function that takes the `ProbeLaunch`.
  int most_threads = 256;
  std::vector<Claim> claims;
};

struct BuiltKernel {
  std::shared_ptr<const runtime::Binary> binary;  ///< Null if it did not compile.
  std::string name;
  std::string error;     ///< Why it did not compile, or else why its SASS cannot be read.
  bool lacking = false;  ///< It did not compile because this compiler does not have one of its instructions.
};

/// Calls `done` once for each kernel, from any thread. The listing is empty where the SASS cannot be read.
void build_kernels(std::span<const ProbeKernel> kernels, Arch target,
                   const std::function<void(std::size_t index, const BuiltKernel&, Listing)>& done);

}  // namespace lw::microbench
