#include <lanewise/validators/kernel_check/build.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/formats/files.hpp>
#include <lanewise/formats/limits.hpp>
#include <lanewise/formats/text.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/compiler.hpp>
#include <lanewise/runtime/parallel.hpp>
#include <lanewise/runtime/process.hpp>
#include <lanewise/runtime/toolkit.hpp>
#include <lanewise/validators/kernel_check/kernel_names.hpp>
#include <lanewise/validators/kernel_check/source_scan.hpp>
#include <lanewise/validators/kernel_check/target_guess.hpp>

namespace lw::validators::kernel_check {
namespace {

using formats::contains;

const char* line_option(bool debug) { return debug ? "-G" : "-lineinfo"; }

/// A kernel template is compiled only if something names it.
std::string instantiation(const KernelRequest& request) {
  return contains(request.kernel, "<") ? fmt::format("\nvoid* lanewise_kernel = (void*)&{};\n", request.kernel) : "";
}

/// NVRTC is quicker, and has a cache, but it knows neither host code nor host headers.
bool suits_nvrtc(const KernelRequest& request, std::string_view source) {
  const auto lines = formats::split_lines(source);
  return !contains(source, "<<<") && !contains(source, "main") && !contains(source, "cudaLaunch") &&
         instantiation(request).empty() && std::ranges::none_of(lines, [](std::string_view line) {
           return contains(line, "include") && contains(line, "<") && !contains(line, "<lanewise/");
         });
}

std::vector<std::string> options_of(const KernelRequest& request, bool debug) {
  std::vector<std::string> options{line_option(debug)};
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

/// Fills in the PTX, and what else that compiler tells. NVRTC runs ptxas too.
void compile(const KernelRequest& request, Build& built, bool debug) {
  const auto nvcc = runtime::find_tool("nvcc");
  if (!nvcc || suits_nvrtc(request, built.source)) {
    try {
      built.ptx = by_nvrtc(request, built, debug);
      built.assembled = true;
      return;
    } catch (const runtime::CompileError& error) {
      if (!nvcc)
        throw Unavailable("NVRTC cannot compile this file, and nvcc, which may, is not on PATH:\n" + error.log());
    }
  }
  std::string preprocessed;
  built.ptx = runtime::ptx_by_nvcc(*nvcc,
                                   {.file = built.source_file,
                                    .target = built.arch,
                                    .options = {line_option(debug)},
                                    .include_folders = request.include_folders,
                                    .defines = request.defines,
                                    .appendix = instantiation(request),
                                    .uses_lanewise = contains(built.source, "lanewise/")},
                                   debug ? nullptr : &preprocessed);
  built.own_code = detail::without_libraries(preprocessed);
}

void assemble(Build& built) {
  if (built.assembled) return;
  if (const auto refusals = runtime::ptxas_refusals(built.ptx, built.arch)) {
    built.assembled = true;
    built.refusals = *refusals;
  }
}

Build build_ptx(const KernelRequest& request, const std::string& text) {
  Build built{.ptx = text};
  const std::optional<Arch> target = emulator::target_of(text);
  if (!target) throw BadInput(request.file.string() + " is not PTX: it has no .target.");
  built.arch = request.arch.value_or(Arch{std::max(oldest_assumed.sm, target->sm)});
  assemble(built);
  return built;
}

Build build_source(const KernelRequest& request, Build built) {
  Build debug = built;
  runtime::parallel_for(request.debug_build ? 2 : 1, [&](std::size_t job) {
    if (job == 0) {
      compile(request, built, false);
      return assemble(built);
    }
    try {
      compile(request, debug, true);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the report says that there was none.
    }
  });
  built.debug_ptx = std::move(debug.ptx);
  return built;
}

/// Whether a guard in the source, or in a header of its own, may have removed the kernel's body.
bool is_compiled_away(const KernelRequest& request, const Build& built) {
  if (!contains(built.source, "__CUDA_ARCH") && !contains(built.source, "include \"") &&
      request.include_folders.empty())
    return false;
  try {
    return does_nothing(emulator::load_program(built.ptx, choose_kernel(built.ptx, request.kernel)));
  } catch (const std::runtime_error&) {
    return false;  // Loading it for the run will say why.
  }
}

}  // namespace

Build build(const KernelRequest& request) {
  const std::string text = formats::read_file(request.file, formats::limits::text_bytes);
  if (is_one_of<std::string_view>(request.file.extension().native(), ".ptx", ".PTX"))
    return build_ptx(request, formats::plain_text(text));
  if (text.find('\0') != std::string::npos) {
    throw BadInput(request.file.string() + " is UTF-16 or binary, which compilers do not read; save it as UTF-8.");
  }
  Build blank{.source = detail::without_comments(source_text(text)),
              .source_file = std::filesystem::absolute(request.file).lexically_normal()};
  std::optional<Build> first;
  std::string first_error;
  for (const Arch arch : request.arch ? std::vector{*request.arch} : candidate_archs(blank.source)) {
    blank.arch = arch;
    try {
      Build built = build_source(request, blank);
      if (!wants_other_target(built.refusals) && (request.arch || !is_compiled_away(request, built))) return built;
      if (!first) first = std::move(built);
    } catch (const runtime::CompileError& error) {
      if (first_error.empty()) first_error = error.log();
      // What does not compile even for Hopper is no matter of the target.
      if (arch.sm == 90 && !first && !contains(error.log(), "static assertion")) break;
    }
  }
  if (!first) throw BadInput(fmt::format("{} does not compile:\n{}", request.file.string(), first_error));
  return *first;
}

emulator::Program load_kernel(const Build& built, const std::string& ptx, const std::string& symbol) {
  const std::map<int, int> first_lines = detail::asm_first_lines(built.source);
  emulator::Program program = emulator::load_program(ptx, symbol, built.source_file);
  for (emulator::Location& place : program.locations) {
    if (place.file.empty() && first_lines.contains(place.line)) place.line = first_lines.at(place.line);
  }
  return program;
}

}  // namespace lw::validators::kernel_check
