#include <lanewise/runtime/compiler/offline_compiler.hpp>

#include <fmt/core.h>
#include <cstdlib>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/runtime/toolkit/errors.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/process.hpp>
#include <lanewise/support/text.hpp>

namespace lw::runtime {
namespace {

using support::contains;

support::ProcessResult run_ptxas(const std::filesystem::path& ptxas, const std::string& ptx, Arch arch,
                                 const char* option, std::string* cubin) {
  const support::ScratchFolder folder;
  support::write_file_atomically(folder.path() / "kernel.ptx", ptx);
  support::ProcessResult result = support::run_process({ptxas, "-arch=" + target_name(arch), option, "-o",
                                                        folder.path() / "kernel.cubin", folder.path() / "kernel.ptx"});
  if (cubin != nullptr && result.status == 0) *cubin = support::read_file(folder.path() / "kernel.cubin");
  return result;
}

}  // namespace

std::optional<std::vector<PtxasError>> ptxas_refusals(const std::string& ptx, Arch arch) {
  const auto ptxas = find_tool("ptxas");
  if (!ptxas) return std::nullopt;
  const support::ProcessResult result = run_ptxas(*ptxas, ptx, arch, "-O1", nullptr);
  if (contains(result.err, "Unsupported .version") || contains(result.err, "for option 'gpu-name'"))
    return std::nullopt;
  if (result.status == 0) return std::vector<PtxasError>{};
  std::vector<PtxasError> errors = ptxas_errors(result.err);
  if (errors.empty()) throw Unavailable("ptxas failed:\n" + result.err);
  return errors;
}

std::string assemble_unfused(const std::string& ptx, Arch arch) {
  const auto ptxas = find_tool("ptxas");
  if (!ptxas) throw Unavailable("running a kernel on the GPU needs ptxas, which is not on PATH.");
  std::string cubin;
  const support::ProcessResult result = run_ptxas(*ptxas, ptx, arch, "--fmad=false", &cubin);
  if (result.status != 0)
    throw Unavailable(fmt::format("this GPU, an {}, cannot run the kernel:\n{}", arch_name(arch), result.err));
  return cubin;
}

}  // namespace lw::runtime
