#include <lanewise/output/own_files.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>

#include <lanewise/ptx_atoms/basics.cuh>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/text.hpp>

namespace lw::output {
namespace {

namespace fs = std::filesystem;

constexpr std::array pages_and_sources{".html",  ".htm", ".xhtml", ".svg",  ".md",  ".markdown", ".rst", ".tex", ".css",
                                       ".js",    ".ts",  ".ipynb", ".cu",   ".cuh", ".ptx",      ".c",   ".cc",  ".cpp",
                                       ".cxx",   ".h",   ".hh",    ".hpp",  ".hxx", ".inl",      ".inc", ".cl",  ".hip",
                                       ".py",    ".pyi", ".rs",    ".go",   ".jl",  ".java",     ".m",   ".f90", ".sh",
                                       ".cmake", ".mk",  ".toml",  ".yaml", ".yml"};

std::string seal_of(std::string_view content) {
  std::uint32_t hash = 0x811c9dc5;  // FNV-1a.
  for (const unsigned char byte : content) hash = (hash ^ byte) * 0x01000193;
  return fmt::format("lanewise may replace this file until it is edited: {:08x}", hash);
}

bool is_sealed(std::string_view content) {
  const std::size_t last_line = content.rfind('\n', content.size() - 2) + 1;
  const std::string body(content.substr(0, last_line));
  return content == sealed_source(body) || content == sealed_page(body);
}

bool is_page_or_source(const fs::path& path, std::string_view start) {
  const auto lower = [](std::string text) {
    std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
    return text;
  };
  const std::string opening = lower(std::string(support::trimmed(start)));
  return std::ranges::count(pages_and_sources, lower(path.extension())) != 0 ||
         is_one_of<std::string_view>(lower(path.filename()), "makefile", "cmakelists.txt", "dockerfile", "readme",
                                     "readme.txt", "license") ||
         opening.starts_with("#!") || opening.starts_with("#include") || opening.starts_with("<!doctype html") ||
         opening.starts_with("<html");
}

}  // namespace

std::string sealed_source(std::string source) { return source += "// " + seal_of(source) + "\n"; }
std::string sealed_page(std::string page) { return page += "<!-- " + seal_of(page) + " -->\n"; }

void require_replaceable(const fs::path& path) {
  std::error_code unreadable;
  const fs::path file = fs::canonical(path, unreadable);
  if (support::names_stdout(path) || path == "/dev/stderr" || !fs::is_regular_file(file, unreadable) ||
      fs::is_empty(file, unreadable))
    return;
  const std::string content = support::read_file(file);
  const std::string_view start = std::string_view(content).substr(0, 64);
  const bool is_result = start.starts_with('{') && support::contains(start, "\"lanewise-result\"");
  if (!is_page_or_source(file, start) || is_result || is_sealed(content)) return;
  throw BadInput(
      fmt::format("'{}' is a page or source that lanewise did not write, or that has been edited since; choose another "
                  "name, or delete it first.",
                  path.string()));
}

bool holds_report(const fs::path& folder) {
  std::error_code unreadable;
  const fs::path page = folder / "index.html";
  return fs::is_regular_file(page, unreadable) &&
         support::contains(support::read_file(page), "<title>lanewise report</title>");
}

}  // namespace lw::output
