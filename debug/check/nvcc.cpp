#include <lanewise/debug/check/nvcc.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <set>

#include <lanewise/debug/check/headers.hpp>
#include <lanewise/debug/check/source_scan.hpp>
#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/runtime/toolkit/errors.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/support/embedded.hpp>
#include <lanewise/support/process.hpp>
#include <lanewise/support/text.hpp>

namespace lw::debug {
namespace {

namespace fs = std::filesystem;

constexpr const char* torch_stand_in = "torch_stand_in.h";

/// nvcc hands its arguments to a shell.
void require_inert(const std::string& argument) {
  if (argument.find_first_of("$`\"\\\n") != std::string::npos) {
    throw BadInput(fmt::format("nvcc cannot be given {}: it has a character that a shell would expand.",
                               support::excerpt(argument)));
  }
}

/// Changes with a file's bytes, and with the headers and folders that a folder lists, since a new one may hide another.
std::size_t stamp_of(const fs::path& path) {
  std::error_code error;
  if (fs::is_regular_file(path, error)) return std::hash<std::string>()(support::read_file(path));
  std::size_t stamp = 0;
  for (fs::directory_iterator at(path, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    const std::string name = at->path().filename();
    const std::string extension = at->path().extension();
    std::error_code ignored;
    if (!name.starts_with('.') && (extension.starts_with(".h") || extension.starts_with(".in") || extension == ".cuh" ||
                                   at->is_directory(ignored)))
      stamp += std::hash<std::string>()(name);
  }
  return stamp;
}

std::string stamps_of(std::string_view paths) {
  std::string stamps;
  for (const std::string_view path : support::words_of(paths, '\n')) stamps += fmt::format("{:x} ", stamp_of(path));
  return stamps;
}

/// The files that a rule for make depends on.
std::vector<fs::path> prerequisites(std::string_view rule) {
  std::vector<fs::path> files;
  for (std::string_view line : support::split_lines(rule.substr(rule.find(" : ") + 3))) {
    if (line.ends_with('\\')) line.remove_suffix(1);
    std::string name(support::trimmed(line));
    std::erase(name, '\\');
    // A name from a #line is listed too, although it need not be a file.
    if (std::error_code ignored; name.starts_with('/') || fs::exists(name, ignored))
      files.push_back(fs::absolute(name));
  }
  return files;
}

class Compilation {
 public:
  Compilation(fs::path nvcc, const KernelRequest& request, const NvccJob& job) : nvcc_(std::move(nvcc)), job_(job) {
    const BuildFlags own = flags_of(job.file);
    if (!own.from.empty()) notes_ = fmt::format("Took include folders and macros from {}.\n", own.from.string());
    for (const std::string& folder : request.include_folders) folders_.push_back(fs::absolute(folder));
    folders_.insert(folders_.end(), own.include_folders.begin(), own.include_folders.end());
    // Definitions go in a file, where commas and quotes need no escaping.
    for (const auto* defines : {&own.defines, &request.defines}) {
      for (const std::string& define : *defines) {
        const std::size_t equals = define.find('=');
        wrapper_ +=
            fmt::format("#undef {}\n#define {} {}\n", define.substr(0, define.find_first_of("=(")),
                        define.substr(0, equals), equals == std::string::npos ? "1" : define.substr(equals + 1));
      }
    }
    if (job.file.native().find_first_of("\"\n") != std::string::npos) require_inert(job.file);
    wrapper_ += fmt::format("{}#include \"{}\"\n{}", job.preamble, job.file.string(), job.appendix);
    const std::string target = "compute_" + target_name(job.arch).substr(std::string_view("sm_").size());
    options_ = {"--expt-relaxed-constexpr", "--extended-lambda", "-w", "-arch=" + target,
                job.output == NvccJob::Output::debug_ptx ? "-G" : "-lineinfo"};
    if (job.output == NvccJob::Output::object) {
      options_.insert(options_.end(), {"-c", "-code=" + target, "--no-compress", "-O2", "-Xcompiler",
                                       "-fopenmp,-fno-strict-aliasing,-ffunction-sections"});
    } else {
      options_.emplace_back("-ptx");
    }
    for (const std::string& option : request.nvcc_options) {
      require_inert(option);
      options_.push_back(option);
    }
  }

  Compiled result() {
    const std::string key = cache_key();
    if (auto parts = support::read_cache(key); parts && parts->size() == 5 && (*parts)[4] == stamps_of((*parts)[3]))
      return {std::move((*parts)[0]), std::move((*parts)[1]), std::move((*parts)[2])};
    const auto started = fs::file_time_type::clock::now();
    const support::ScratchFolder scratch;
    compile_in(scratch.path());
    Compiled made{support::read_file(scratch.path() / "output"), {}, notes_};
    if (job_.output == NvccJob::Output::ptx)
      made.own_code = detail::without_libraries(support::read_file(scratch.path() / "wrapper.cpp1.ii"));
    std::set<fs::path> inputs(folders_.begin(), folders_.end());
    for (const fs::path& file : prerequisites(support::read_file(scratch.path() / "rule"))) {
      if (file.native().starts_with(scratch.path().native())) continue;
      // A file that changed meanwhile, or whose name was not read rightly, has no stamp to trust.
      if (std::error_code error; fs::last_write_time(file, error) >= started || error) return made;
      inputs.insert({file, file.parent_path()});
    }
    std::string paths;
    for (const fs::path& input : inputs) paths += input.string() + "\n";
    support::write_cache(key, {made.output, made.own_code, made.notes, paths, stamps_of(paths)});
    return made;
  }

 private:
  [[nodiscard]] std::string cache_key() const {
    std::error_code ignored;
    const std::string how =
        fmt::format("{} {} {}\n{}\n{}", nvcc_.string(), fs::last_write_time(nvcc_, ignored).time_since_epoch().count(),
                    fs::current_path(ignored).string(), fmt::join(options_, "\n"), fmt::join(folders_, "\n"));
    std::size_t own_headers = std::hash<std::string_view>()(embedded_file(torch_stand_in));
    for (const support::EmbeddedFile& file : support::device_headers())
      own_headers += std::hash<std::string_view>()(file.contents);
    const std::string own = std::to_string(own_headers);
    std::vector<std::string_view> parts{how, wrapper_, own};
    for (const char* variable :
         {"CPATH", "CPLUS_INCLUDE_PATH", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"})
      parts.push_back(support::environment(variable));
    return "nvcc/" + support::fingerprint(parts);
  }

  support::ProcessResult run_nvcc(const fs::path& scratch, const char* standard) const {
    // A file of host code may still be C, but any other is taken for CUDA, as headers of kernels are.
    const fs::path wrapper = scratch / (job_.file.extension() == ".c" ? "wrapper.c" : "wrapper.cu");
    support::write_file_atomically(wrapper, wrapper_);
    std::vector<std::string> command{
        nvcc_,    standard,     "-o",    scratch / "output",      "-MD",  "-MF", scratch / "rule",
        "--keep", "--keep-dir", scratch, "-I" + scratch.string(), wrapper};
    for (const std::string& folder : folders_) {
      require_inert(folder);
      command.push_back("-I" + folder);
    }
    command.insert(command.end(), options_.begin(), options_.end());
    return support::run_process(command);
  }

  /// Makes a missing header available. False if it cannot.
  bool supply(const std::string& header, const fs::path& scratch) {
    if (header.empty() || !supplied_.insert(header).second || support::contains(header, "..")) return false;
    const auto is_under = [&](const char* top) { return header.starts_with(top); };
    if (is_under("lanewise/")) {
      for (const support::EmbeddedFile& file : support::device_headers())
        support::write_file_atomically(scratch / "lanewise" / file.path, file.contents);
    } else if (std::ranges::any_of(std::array{"torch/", "ATen/", "c10/", "pybind11/", "THC/"}, is_under) ||
               header == "Python.h") {
      if (supplied_.insert(torch_stand_in).second) notes_ += "Used a stand-in for PyTorch's headers.\n";
      support::write_file_atomically(scratch / torch_stand_in, embedded_file(torch_stand_in));
      support::write_file_atomically(scratch / header, fmt::format("#include <{}>\n", torch_stand_in));
    } else if (const auto folder = folder_with(header, job_.file)) {
      folders_.push_back(*folder);
      notes_ += fmt::format("Found {} in {}.\n", header, folder->string());
    } else {
      return false;
    }
    return true;
  }

  void compile_in(const fs::path& scratch) {
    support::ProcessResult result;
    do {
      result = run_nvcc(scratch, "-std=c++20");
    } while (result.status != 0 && supply(missing_header(result.err), scratch));
    if (result.status == 0) return;
    const std::string missing = missing_header(result.err);
    if (missing.empty() && !support::contains(result.err, "ptxas")) {
      // A project that is only ever built for release may have assertions that no longer compile.
      if (support::contains(result.err, "__assert_fail")) {
        options_.emplace_back("-DNDEBUG");
        notes_ += "Defined NDEBUG, since an assertion does not compile.\n";
      }
      if (run_nvcc(scratch, "-std=c++17").status == 0) return;
    }
    throw runtime::CompileError(
        "nvcc:", result.err + result.out +
                     (!missing.empty() ? fmt::format("{} is not nearby either: give its folder with -I.", missing)
                      : supplied_.contains(torch_stand_in)
                          ? "PyTorch's headers were replaced by a stand-in, which has only what launchers commonly use."
                          : ""));
  }

  fs::path nvcc_;
  const NvccJob& job_;
  std::vector<std::string> folders_;
  std::vector<std::string> options_;
  std::string wrapper_;
  std::string notes_;
  std::set<std::string> supplied_;
};

}  // namespace

Compiled compile_by_nvcc(const fs::path& nvcc, const KernelRequest& request, const NvccJob& job) {
  return Compilation(nvcc, request, job).result();
}

std::string_view embedded_file(std::string_view name) {
  return std::ranges::find_if(support::stand_ins(),
                              [&](const support::EmbeddedFile& one) { return one.path.ends_with(name); })
      ->contents;
}

}  // namespace lw::debug
