#include <lanewise/runtime/includes.hpp>

#include <algorithm>

#include <lanewise/runtime/embedded.hpp>
#include <lanewise/runtime/lines.hpp>

namespace lw::runtime::detail {

Includes::Includes(const Source& source) : headers_(source.headers) {
  scan(source.text);
  for (const Header& header : source.headers) scan(header.text);
}

void Includes::scan(std::string_view text) {
  // These look at files too, or may hide an #include from the search below.
  for (const std::string_view word : {"__has_include", "__has_embed", "#embed", "%:", "#\\", "#/*", "# /*"})
    complete_ = complete_ && text.find(word) == std::string_view::npos;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t hash = line.rfind('#', line.find("include"));
    if (hash == std::string_view::npos || line.starts_with("//")) continue;
    if (!trimmed(line.substr(hash + 1)).starts_with("include")) continue;
    // It may be a directive after a comment.
    if (hash != 0) {
      complete_ = false;
      continue;
    }
    const std::string_view quoted = between(line, "\"", "\"");
    add(line.find('<') < line.find('"') ? between(line, "<", ">") : quoted);
  }
}

void Includes::add(std::string_view name) {
  if (std::ranges::find(headers_, name, &Header::name) != headers_.end()) return;
  constexpr std::string_view prefix = "lanewise/";
  const auto files = embedded_files();
  const auto file = name.starts_with(prefix) ? std::ranges::find(files, name.substr(prefix.size()), &EmbeddedFile::path)
                                             : files.end();
  if (file == files.end()) {
    complete_ = false;
    return;
  }
  headers_.push_back({std::string(name), std::string(file->contents)});
  scan(file->contents);
}

}  // namespace lw::runtime::detail
