#include <lanewise/runtime/compiler.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/cache.hpp>
#include <lanewise/runtime/embedded.hpp>
#include <lanewise/runtime/lines.hpp>
#include <lanewise/runtime/nvrtc.hpp>
#include <lanewise/runtime/parallel.hpp>

namespace lw::runtime {
namespace {

using detail::between;
using detail::split;

/// The headers that a source includes, directly or not.
class Includes {
 public:
  explicit Includes(const Source& source) : headers_(source.headers) {
    scan(source.text);
    for (const Header& header : source.headers) scan(header.text);
  }

  [[nodiscard]] const std::vector<Header>& headers() const { return headers_; }
  /// False if the compiler may also read files, whose changes the cache would miss.
  [[nodiscard]] bool complete() const { return complete_; }

 private:
  void scan(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
      const std::size_t hash = line.rfind('#', line.find("include"));
      if (hash == std::string_view::npos || line.starts_with("//")) continue;
      if (!detail::trimmed(line.substr(hash + 1)).starts_with("include")) continue;
      // It may be a directive after a comment.
      if (hash != 0) {
        complete_ = false;
        continue;
      }
      const std::string_view quoted = between(line, "\"", "\"");
      add(line.find('<') < line.find('"') ? between(line, "<", ">") : quoted);
    }
  }

  void add(std::string_view name) {
    if (std::ranges::find(headers_, name, &Header::name) != headers_.end()) return;
    constexpr std::string_view prefix = "lanewise/";
    const auto files = embedded_files();
    const auto file = name.starts_with(prefix)
                          ? std::ranges::find(files, name.substr(prefix.size()), &EmbeddedFile::path)
                          : files.end();
    if (file == files.end()) {
      complete_ = false;
      return;
    }
    headers_.push_back({std::string(name), std::string(file->contents)});
    scan(file->contents);
  }

  std::vector<Header> headers_;
  bool complete_ = true;
};

std::string target_option(const Source& source) {
  const int sm = source.target.sm;
  const std::vector<Arch>& known = compiler_archs();
  const auto newer = std::ranges::upper_bound(known, sm, {}, &Arch::sm);
  if (newer == known.begin()) {
    throw Unavailable(fmt::format("{} builds for sm_{} and later, so sm_{} needs an older CUDA Toolkit.",
                                  compiler_version(), known.front().sm, sm));
  }
  const int nearest = std::prev(newer)->sm;
  if (nearest != sm) return fmt::format("-arch=compute_{}", nearest);
  return fmt::format("-arch=sm_{}{}", sm, sm >= 90 && !source.portable ? "a" : "");
}

std::vector<std::string> options_for(const Source& source) {
  std::vector<std::string> options{target_option(source), "-std=c++20", "-default-device", "--ptxas-options=-v"};
  // From 12.9 NVRTC starts the driver to use its cache, which breaks a later fork and loses ptxas' report.
  const detail::NvrtcInfo& info = detail::nvrtc_info();
  if (std::pair(info.major, info.minor) >= std::pair(12, 9)) options.emplace_back("--no-cache");
  options.insert(options.end(), source.options.begin(), source.options.end());
  return options;
}

bool reads_files(const std::string& option) {
  return option.starts_with("-include") || option.starts_with("--pre-include");
}

std::string cache_key(const Source& source, std::span<const std::string> options, std::span<const Header> headers) {
  std::vector<std::string_view> parts{detail::nvrtc_info().identity, source.name, source.text,
                                      source.keep_ptx ? "ptx" : ""};
  parts.insert(parts.end(), options.begin(), options.end());
  for (const Header& header : headers) parts.insert(parts.end(), {header.name, header.text});
  return "kernels/" + fingerprint(parts);
}

/// ptxas only mentions these in passing, though each costs a kernel much of its speed.
void reject_degraded_code(const Source& source, const std::string& log) {
  for (const char* code : {"C7508", "C7510", "C7511", "C7514", "C7515", "C7517", "C7519"}) {
    if (log.find(fmt::format("({})", code)) == std::string::npos) continue;
    throw CompileError(fmt::format("ptxas degraded wgmma or setmaxnreg in {} ({}):", source.name, code), log);
  }
}

Binary build(const Source& source) {
  const std::vector<std::string> options = options_for(source);
  const Includes includes(source);
  const bool cacheable = includes.complete() && std::ranges::none_of(source.options, reads_files);
  const std::string key = cache_key(source, options, includes.headers());
  if (auto parts = cacheable ? read_cache(key) : std::nullopt; parts && parts->size() == 3) {
    return {.cubin = std::move((*parts)[0]),
            .ptx = std::move((*parts)[1]),
            .log = std::move((*parts)[2]),
            .from_cache = true};
  }
  Binary binary = detail::run_nvrtc(source, options, includes.headers());
  if (!source.keep_ptx && !binary.cubin.empty()) binary.ptx.clear();
  if (cacheable) write_cache(key, {binary.cubin, binary.ptx, binary.log});
  return binary;
}

/// The number just before `unit`, as in "8 bytes spill loads".
void read_number_before(std::string_view line, std::string_view unit, int& value) {
  const std::size_t end = line.find(unit);
  if (end == std::string_view::npos) return;
  const std::string_view head = line.substr(0, end);
  const std::string_view digits = head.substr(head.find_last_not_of("0123456789") + 1);
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
}

}  // namespace

const KernelResources* Binary::resources(std::string_view kernel) const {
  const auto found = std::ranges::find(kernels, kernel, &KernelResources::name);
  return found == kernels.end() ? nullptr : &*found;
}

std::vector<KernelResources> parse_ptxas_report(std::string_view log) {
  std::vector<KernelResources> kernels;
  bool about_kernel = false;  // The functions that a kernel calls get reports too.
  for (const std::string_view line : split(log, '\n')) {
    if (const auto name = between(line, "Compiling entry function '", "'"); !name.empty()) {
      kernels.push_back({.name = std::string(name)});
    }
    if (kernels.empty()) continue;
    KernelResources& kernel = kernels.back();
    if (line.find("Function properties for ") != std::string_view::npos) {
      about_kernel = line.ends_with(" " + kernel.name);
    }
    if (line.find("Used ") != std::string_view::npos) read_number_before(line, " registers", kernel.registers);
    if (!about_kernel) continue;
    read_number_before(line, " bytes stack frame", kernel.stack_bytes);
    read_number_before(line, " bytes spill stores", kernel.spill_store_bytes);
    read_number_before(line, " bytes spill loads", kernel.spill_load_bytes);
  }
  return kernels;
}

Binary compile(const Source& source) {
  Binary binary = build(source);
  reject_degraded_code(source, binary.log);
  binary.kernels = parse_ptxas_report(binary.log);
  return binary;
}

std::vector<Binary> compile_all(std::span<const Source> sources) {
  std::vector<Binary> binaries(sources.size());
  parallel_for(sources.size(), [&](std::size_t i) { binaries[i] = compile(sources[i]); });
  return binaries;
}

std::string compiler_version() {
  const detail::NvrtcInfo& info = detail::nvrtc_info();
  return fmt::format("NVRTC {}.{}", info.major, info.minor);
}

const std::vector<Arch>& compiler_archs() { return detail::nvrtc_info().archs; }

int compiler_ptx_version() {
  static const int version = [] {
    const Binary empty = compile({.target = compiler_archs().back(), .keep_ptx = true});
    const std::string_view number = between(empty.ptx, "\n.version ", "\n");
    int major = 0;
    std::from_chars(number.data(), number.data() + number.size(), major);
    return major * 10 + (number.empty() ? 0 : number.back() - '0');
  }();
  return version;
}

}  // namespace lw::runtime
