#include <lanewise/runtime/compiler/compiler.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <charconv>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/compiler/nvrtc.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/support/embedded.hpp>
#include <lanewise/support/parallel.hpp>
#include <lanewise/support/text.hpp>

namespace lw::runtime::detail {

Includes::Includes(const Source& source) : headers_(source.headers) {
  scan(source.text);
  for (const Header& header : source.headers) scan(header.text);
}

void Includes::scan(std::string_view text) {
  // These look at files too, or may hide an #include from the search below.
  for (const std::string_view word : {"__has_include", "__has_embed", "#embed", "%:", "#\\", "#/*", "# /*"})
    complete_ = complete_ && text.find(word) == std::string_view::npos;
  for (const std::string_view line : support::detail::split(text, '\n')) {
    const std::size_t hash = line.rfind('#', line.find("include"));
    if (hash == std::string_view::npos || line.starts_with("//")) continue;
    if (!support::trimmed(line.substr(hash + 1)).starts_with("include")) continue;
    // It may be a directive after a comment.
    if (hash != 0) {
      complete_ = false;
      continue;
    }
    const std::string_view quoted = support::detail::between(line, "\"", "\"");
    add(line.find('<') < line.find('"') ? support::detail::between(line, "<", ">") : quoted);
  }
}

void Includes::add(std::string_view name) {
  if (std::ranges::find(headers_, name, &Header::name) != headers_.end()) return;
  constexpr std::string_view prefix = "lanewise/";
  const auto files = support::device_headers();
  const auto file = name.starts_with(prefix)
                        ? std::ranges::find(files, name.substr(prefix.size()), &support::EmbeddedFile::path)
                        : files.end();
  if (file == files.end()) {
    complete_ = false;
    return;
  }
  headers_.push_back({std::string(name), std::string(file->contents)});
  scan(file->contents);
}

}  // namespace lw::runtime::detail

namespace lw::runtime {
namespace {

std::string target_option(const Source& source) {
  const int sm = source.target.sm;
  const std::vector<Arch>& known = compiler_archs();
  const auto newer = std::ranges::upper_bound(known, sm, {}, &Arch::sm);
  if (newer == known.begin()) {
    throw Unavailable(fmt::format("{} builds for sm_{} and later, so sm_{} needs an older CUDA Toolkit.",
                                  compiler_version(), known.front().sm, sm));
  }
  if (driver_assembles(source.target)) return fmt::format("-arch=compute_{}", std::prev(newer)->sm);
  return "-arch=" + (source.portable ? arch_name(source.target) : target_name(source.target));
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

bool keeps_ptx(const Source& source) { return source.keep_ptx || every_binary_keeps_ptx(); }

std::string cache_key(const Source& source, std::span<const std::string> options, std::span<const Header> headers) {
  std::vector<std::string_view> parts{detail::nvrtc_info().identity, source.name, source.text,
                                      keeps_ptx(source) ? "ptx" : ""};
  parts.insert(parts.end(), options.begin(), options.end());
  for (const Header& header : headers) parts.insert(parts.end(), {header.name, header.text});
  return "kernels/" + support::fingerprint(parts);
}

Binary build(const Source& source) {
  const std::vector<std::string> options = options_for(source);
  const detail::Includes includes(source);
  const bool cacheable = includes.complete() && std::ranges::none_of(source.options, reads_files);
  const std::string key = cache_key(source, options, includes.headers());
  if (auto parts = cacheable ? support::read_cache(key) : std::nullopt; parts && parts->size() == 3) {
    return {.cubin = std::move((*parts)[0]),
            .ptx = std::move((*parts)[1]),
            .log = std::move((*parts)[2]),
            .from_cache = true};
  }
  Binary binary = detail::run_nvrtc(source, options, includes.headers());
  if (!keeps_ptx(source) && !binary.cubin.empty()) binary.ptx.clear();
  if (cacheable) support::write_cache(key, {binary.cubin, binary.ptx, binary.log});
  return binary;
}

}  // namespace

bool& every_binary_keeps_ptx() {
  static bool keeps = false;
  return keeps;
}

const KernelResources* Binary::resources(std::string_view kernel) const {
  const auto found = std::ranges::find(kernels, kernel, &KernelResources::name);
  return found == kernels.end() ? nullptr : &*found;
}

Binary compile(const Source& source) {
  Binary binary = build(source);
  if (const auto code = degradation_in(binary.log)) {
    throw CompileError(fmt::format("ptxas degraded wgmma or setmaxnreg in {} ({}):", source.name, *code), binary.log);
  }
  binary.kernels = parse_ptxas_report(binary.log);
  return binary;
}

bool is_cached(const Source& source) {
  return support::read_cache(cache_key(source, options_for(source), detail::Includes(source).headers())).has_value();
}

std::vector<Binary> compile_all(std::span<const Source> sources) {
  std::vector<Binary> binaries(sources.size());
  support::parallel_for(sources.size(), [&](std::size_t i) { binaries[i] = compile(sources[i]); });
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
    const std::string_view number = support::detail::between(empty.ptx, "\n.version ", "\n");
    int major = 0;
    std::from_chars(number.data(), number.data() + number.size(), major);
    return major * 10 + (number.empty() ? 0 : number.back() - '0');
  }();
  return version;
}

bool driver_assembles(Arch target) { return std::ranges::count(compiler_archs(), target) == 0; }

std::string build_fingerprint() {
  const std::string compiler = compiler_version();
  std::vector<std::string_view> parts{LANEWISE_VERSION, compiler};
  for (const auto& [path, contents] : support::device_headers()) {
    if (path.ends_with(".cuh")) parts.push_back(contents);
  }
  return support::fingerprint(parts);
}

}  // namespace lw::runtime
