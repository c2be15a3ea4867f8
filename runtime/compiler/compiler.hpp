// Compiling kernels at run time, through the cache.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/targets.cuh>
#include <lanewise/runtime/compiler/ptxas_report.hpp>
#include <lanewise/runtime/toolkit/errors.hpp>

namespace lw::runtime {

struct Header {
  std::string name;  ///< As `#include` spells it.
  std::string text;
};

/// C++20 that may include any device header as `<lanewise/…>`. Declare kernels `extern "C"` to find them by name.
struct Source {
  std::string text;
  /// From sm_90 on this means `sm_90a` and its kin. For a GPU newer than the compiler the result is PTX, which the
  /// driver compiles as it loads.
  Arch target;
  std::vector<std::string> options;  ///< For NVRTC, such as "-DN=4" or "-lineinfo".
  std::vector<Header> headers;       ///< More headers, or stand-ins for lanewise's own.
  std::string name = "kernel.cu";    ///< What diagnostics call it.
  bool portable = false;             ///< Build for plain `sm_90` and its kin.
  bool keep_ptx = false;
};

struct Binary {
  std::string cubin;  ///< Empty where the `driver_assembles`.
  std::string ptx;    ///< Kept on request, and where there is no cubin.
  std::string log;
  std::vector<KernelResources> kernels;  ///< Empty where there is no cubin.
  bool from_cache = false;

  /// Null if ptxas did not report on such a kernel.
  [[nodiscard]] const KernelResources* resources(std::string_view kernel) const;
};

/// Set while kernels run in the emulator, which reads PTX.
bool& every_binary_keeps_ptx();

/// Throws CompileError, also where ptxas serialises wgmma or ignores setmaxnreg, and Unavailable without NVRTC or
/// for a target that it has dropped. Results are cached on disk: see cache.hpp. Safe to call from several threads.
Binary compile(const Source& source);
/// Whether `compile` would find it in the cache.
bool is_cached(const Source& source);
/// On all usable cores.
std::vector<Binary> compile_all(std::span<const Source> sources);

/// Such as "NVRTC 13.0".
std::string compiler_version();
/// The architectures that the compiler makes machine code for, oldest first.
const std::vector<Arch>& compiler_archs();
/// Whether it makes only PTX for `target`, as for a GPU newer than itself, and so leaves assembling to the driver.
bool driver_assembles(Arch target);
/// The newest PTX ISA that the compiler takes, times ten.
int compiler_ptx_version();

}  // namespace lw::runtime

namespace lw::runtime::detail {

/// The headers that a source includes, directly or not.
class Includes {
 public:
  explicit Includes(const Source& source);

  [[nodiscard]] const std::vector<Header>& headers() const { return headers_; }
  /// False if the compiler may also read files, whose changes the cache would miss.
  [[nodiscard]] bool complete() const { return complete_; }

 private:
  void scan(std::string_view text);
  void add(std::string_view name);

  std::vector<Header> headers_;
  bool complete_ = true;
};

}  // namespace lw::runtime::detail

namespace lw::runtime {

/// Names the compiler and the source of every device header.
std::string build_fingerprint();

}  // namespace lw::runtime
