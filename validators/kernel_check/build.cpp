#include <lanewise/validators/kernel_check/build.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cstdlib>

#include <lanewise/formats/files.hpp>
#include <lanewise/formats/limits.hpp>
#include <lanewise/formats/text.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/runtime/compiler.hpp>
#include <lanewise/runtime/embedded.hpp>
#include <lanewise/runtime/parallel.hpp>
#include <lanewise/runtime/process.hpp>
#include <lanewise/runtime/toolkit.hpp>

namespace lw::validators::kernel_check {
namespace {

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
std::string target_of(Arch arch) { return target_name(arch).substr(std::string_view("sm_").size()); }

std::string without_comments(std::string_view text) {
  std::string kept;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!quoted && text.substr(at).starts_with("//")) {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else if (!quoted && text.substr(at).starts_with("/*")) {
      const std::size_t end = std::min(text.find("*/", at + 2), text.size());
      kept.append(std::ranges::count(text.substr(at, end - at), '\n'), '\n');
      at = end + 1;
    } else {
      quoted = text[at] != '\n' && quoted != (text[at] == '"');
      kept += text[at];
    }
  }
  return kept;
}

/// Kernels often hide newer instructions behind __CUDA_ARCH__, where an older target would compile them away.
std::vector<Arch> candidate_archs(std::string_view source) {
  std::vector<Arch> archs(std::ranges::find(known_archs, Arch{80}), known_archs.end());
  const auto start_at = [&](int sm, std::initializer_list<const char*> signs) {
    if (std::ranges::none_of(signs, [&](const char* sign) { return contains(source, sign); })) return;
    std::ranges::stable_partition(archs, [sm](Arch arch) { return arch.sm >= sm; });
  };
  if (!contains(source, "__CUDA_ARCH")) {
    start_at(90, {"wgmma.", "cp.async.bulk", "__cluster_dims__"});
    return archs;
  }
  start_at(89, {".e4m3.", ".e5m2."});
  start_at(90, {"wgmma.", "cp.async.bulk", "__cluster_dims__", "stmatrix.", "mbarrier.try_wait"});
  start_at(100, {"x16_p", ".trans.shared.b8"});
  start_at(120, {".kind::"});
  return archs;
}

/// A kernel template is compiled only if something names it.
std::string instantiation(const KernelRequest& request) {
  return contains(request.kernel, "<") ? fmt::format("\nvoid* lanewise_kernel = (void*)&{};\n", request.kernel) : "";
}

/// NVRTC is quicker, and has a cache, but it knows neither host code nor host headers.
bool suits_nvrtc(const KernelRequest& request, std::string_view source) {
  const auto lines = formats::split_lines(source);
  return !contains(source, "<<<") && !contains(source, "main") && instantiation(request).empty() &&
         std::ranges::none_of(lines, [](std::string_view line) {
           return contains(line, "include") && contains(line, "<") && !contains(line, "<lanewise/");
         });
}

std::vector<std::string> options_of(const KernelRequest& request, bool debug) {
  std::vector<std::string> options{debug ? "-G" : "-lineinfo"};
  for (const std::string& folder : request.include_folders) options.push_back("-I" + folder);
  for (const std::string& define : request.defines) options.push_back("-D" + define);
  return options;
}

/// Unlike a host compiler, NVRTC takes neither a byte-order mark nor lines that end in a bare CR.
std::string source_text(std::string_view bytes) {
  std::string text = formats::utf8_text(bytes);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  return text;
}

std::string by_nvrtc(const KernelRequest& request, const Build& built, bool debug) {
  runtime::Source source{.text = source_text(formats::read_file(request.file)),
                         .target = built.arch,
                         .options = options_of(request, debug),
                         .name = built.source_file,
                         .keep_ptx = true};
  for (const auto& folder : runtime::cuda_include_folders()) source.options.push_back("-I" + folder.string());
  source.options.push_back("-I" + std::filesystem::path(built.source_file).parent_path().string());
  return runtime::compile(source).ptx;
}

/// nvcc hands its arguments to a shell.
void require_inert(const std::string& argument) {
  if (argument.find_first_of("$`\"\\\n") != std::string::npos) {
    throw BadInput(fmt::format("nvcc cannot be given {}: it has a character that a shell would expand.",
                               formats::excerpt(argument)));
  }
}

std::string by_nvcc(const std::filesystem::path& nvcc, const KernelRequest& request, const Build& built, bool debug) {
  const runtime::ScratchFolder folder;
  std::vector<std::string> command{nvcc,
                                   "-ptx",
                                   "-std=c++20",
                                   "--expt-relaxed-constexpr",
                                   "--extended-lambda",
                                   "-w",
                                   "-arch=compute_" + target_of(built.arch),
                                   "-o",
                                   folder.path() / "kernel.ptx",
                                   "-I" + folder.path().string(),
                                   folder.path() / "wrapper.cu"};
  for (const std::string& folder_name : request.include_folders) {
    require_inert(folder_name);
    command.push_back("-I" + folder_name);
  }
  command.emplace_back(debug ? "-G" : "-lineinfo");
  // Definitions go in a file, where commas and quotes need no escaping.
  std::string wrapper;
  for (std::string define : request.defines) {
    const std::size_t equals = define.find('=');
    wrapper += "#define " + (equals == std::string::npos ? define + " 1" : define.replace(equals, 1, " ")) + "\n";
  }
  if (built.source_file.find_first_of("\"\n") != std::string::npos) require_inert(built.source_file);
  formats::write_file_atomically(folder.path() / "wrapper.cu", fmt::format("{}#include \"{}\"\n{}", wrapper,
                                                                           built.source_file, instantiation(request)));
  for (const runtime::EmbeddedFile& file : runtime::embedded_files()) {
    if (contains(built.source, "lanewise/") && file.path.ends_with(".cuh"))
      formats::write_file_atomically(folder.path() / "lanewise" / file.path, file.contents);
  }
  runtime::ProcessResult result = runtime::run_process(command);
  if (result.status != 0) {
    command[2] = "-std=c++17";
    if (runtime::run_process(command).status != 0) throw runtime::CompileError("nvcc:", result.err + result.out);
  }
  return formats::read_file(folder.path() / "kernel.ptx");
}

/// NVRTC runs ptxas too, and says so in `assembled`.
std::string compile(const KernelRequest& request, const Build& built, bool debug, bool& assembled) {
  const auto nvcc = runtime::find_tool("nvcc");
  if (!nvcc || suits_nvrtc(request, built.source)) {
    try {
      std::string ptx = by_nvrtc(request, built, debug);
      assembled = true;
      return ptx;
    } catch (const runtime::CompileError& error) {
      if (!nvcc)
        throw Unavailable("NVRTC cannot compile this file, and nvcc, which may, is not on PATH:\n" + error.log());
    }
  }
  return by_nvcc(*nvcc, request, built, debug);
}

runtime::ProcessResult run_ptxas(const std::filesystem::path& ptxas, const std::string& ptx, Arch arch,
                                 const char* option, std::string* cubin) {
  const runtime::ScratchFolder folder;
  formats::write_file_atomically(folder.path() / "kernel.ptx", ptx);
  runtime::ProcessResult result = runtime::run_process({ptxas, "-arch=sm_" + target_of(arch), option, "-o",
                                                        folder.path() / "kernel.cubin", folder.path() / "kernel.ptx"});
  if (cubin != nullptr && result.status == 0) *cubin = formats::read_file(folder.path() / "kernel.cubin");
  return result;
}

void assemble(Build& built) {
  const auto ptxas = runtime::find_tool("ptxas");
  if (!ptxas || built.assembled) return;
  const runtime::ProcessResult result = run_ptxas(*ptxas, built.ptx, built.arch, "-O1", nullptr);
  // This ptxas may be too old for the PTX, or too new for its target, which is no fault of the kernel's.
  built.assembled = !contains(result.err, "Unsupported .version") && !contains(result.err, "for option 'gpu-name'");
  if (result.status == 0 || !built.assembled) return;
  for (const std::string_view line : formats::split_lines(result.err)) {
    const std::size_t colon = line.find(" : ");
    if (colon == std::string_view::npos || contains(line, "aborted due to") ||
        (!contains(line, "error") && !contains(line, "fatal")))
      continue;
    const std::size_t number = line.find(", line ");
    built.refusals.push_back({number < colon ? static_cast<int>(std::strtol(line.data() + number + 7, nullptr, 10)) : 0,
                              std::string(line.substr(colon + 3))});
  }
  if (built.refusals.empty()) throw Unavailable("ptxas failed:\n" + result.err);
}

bool wants_other_target(const Build& built) {
  return std::ranges::any_of(built.refusals, [](const Refusal& one) {
    return contains(one.message, ".target") || contains(one.message, "sm_");
  });
}

Build build_ptx(const KernelRequest& request, const std::string& text) {
  Build built{.ptx = text};
  const std::string code = without_comments(text);
  const std::size_t target = code.find("sm_", code.find(".target"));
  if (target == std::string::npos) throw BadInput(request.file.string() + " is not PTX: it has no .target.");
  built.arch =
      request.arch.value_or(Arch{std::max(80, static_cast<int>(std::strtol(code.c_str() + target + 3, nullptr, 10)))});
  assemble(built);
  return built;
}

}  // namespace

Build build(const KernelRequest& request) {
  const std::string text = formats::read_file(request.file, formats::limits::text_bytes);
  if (is_one_of<std::string_view>(request.file.extension().native(), ".ptx", ".PTX"))
    return build_ptx(request, formats::plain_text(text));
  if (text.find('\0') != std::string::npos) {
    throw BadInput(request.file.string() + " is UTF-16 or binary, which compilers do not read; save it as UTF-8.");
  }
  const Build blank{.source = without_comments(source_text(text)),
                    .source_file = std::filesystem::absolute(request.file).lexically_normal()};
  std::optional<Build> first;
  std::string first_error;
  for (const Arch arch : request.arch ? std::vector{*request.arch} : candidate_archs(blank.source)) {
    Build built = blank;
    built.arch = arch;
    try {
      runtime::parallel_for(request.debug_build ? 2 : 1, [&](std::size_t job) {
        if (job == 0) {
          built.ptx = compile(request, built, false, built.assembled);
          return assemble(built);
        }
        try {
          bool ignored = false;
          built.debug_ptx = compile(request, built, true, ignored);
        } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the report says that there was none.
        }
      });
    } catch (const runtime::CompileError& error) {
      if (first_error.empty()) first_error = error.log();
      if (arch.sm >= 90 && !first && !contains(error.log(), "static assertion")) break;
      continue;
    }
    if (!wants_other_target(built)) return built;
    if (!first) first = std::move(built);
  }
  if (!first) throw BadInput(fmt::format("{} does not compile:\n{}", request.file.string(), first_error));
  return *first;
}

std::string assemble_unfused(const std::string& ptx, Arch arch) {
  const auto ptxas = runtime::find_tool("ptxas");
  if (!ptxas) throw Unavailable("running a kernel on the GPU needs ptxas, which is not on PATH.");
  std::string cubin;
  const runtime::ProcessResult result = run_ptxas(*ptxas, ptx, arch, "--fmad=false", &cubin);
  if (result.status != 0)
    throw Unavailable(fmt::format("this GPU, an sm_{}, cannot run the kernel:\n{}", arch.sm, result.err));
  return cubin;
}

}  // namespace lw::validators::kernel_check
