#include <lanewise/runtime/compiler/offline_compiler.hpp>

#include <fmt/core.h>
#include <cstdlib>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/runtime/toolkit/errors.hpp>
#include <lanewise/support/embedded.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/process.hpp>
#include <lanewise/support/text.hpp>

namespace lw::runtime {
namespace {

using support::contains;

/// "90a".
std::string target_number(Arch arch) { return target_name(arch).substr(std::string_view("sm_").size()); }

/// nvcc hands its arguments to a shell.
void require_inert(const std::string& argument) {
  if (argument.find_first_of("$`\"\\\n") != std::string::npos) {
    throw BadInput(fmt::format("nvcc cannot be given {}: it has a character that a shell would expand.",
                               support::excerpt(argument)));
  }
}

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

std::string ptx_by_nvcc(const std::filesystem::path& nvcc, const OfflineSource& source, std::string* preprocessed) {
  const support::ScratchFolder folder;
  std::vector<std::string> command{nvcc,
                                   "-ptx",
                                   "-std=c++20",
                                   "--expt-relaxed-constexpr",
                                   "--extended-lambda",
                                   "-w",
                                   "-arch=compute_" + target_number(source.target),
                                   "-o",
                                   folder.path() / "kernel.ptx",
                                   "-I" + folder.path().string(),
                                   folder.path() / "wrapper.cu"};
  for (const std::string& folder_name : source.include_folders) {
    require_inert(folder_name);
    command.push_back("-I" + folder_name);
  }
  command.insert(command.end(), source.options.begin(), source.options.end());
  if (preprocessed != nullptr) command.insert(command.end(), {"--keep", "--keep-dir", folder.path()});
  // Definitions go in a file, where commas and quotes need no escaping.
  std::string wrapper;
  for (std::string define : source.defines) {
    const std::size_t equals = define.find('=');
    wrapper += "#define " + (equals == std::string::npos ? define + " 1" : define.replace(equals, 1, " ")) + "\n";
  }
  if (source.file.find_first_of("\"\n") != std::string::npos) require_inert(source.file);
  support::write_file_atomically(folder.path() / "wrapper.cu",
                                 fmt::format("{}#include \"{}\"\n{}", wrapper, source.file, source.appendix));
  for (const support::EmbeddedFile& file : support::device_headers()) {
    if (source.uses_lanewise && file.path.ends_with(".cuh"))
      support::write_file_atomically(folder.path() / "lanewise" / file.path, file.contents);
  }
  support::ProcessResult result = support::run_process(command);
  if (result.status != 0) {
    command[2] = "-std=c++17";
    if (support::run_process(command).status != 0) throw CompileError("nvcc:", result.err + result.out);
  }
  if (preprocessed != nullptr) *preprocessed = support::read_file(folder.path() / "wrapper.cpp1.ii");
  return support::read_file(folder.path() / "kernel.ptx");
}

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
