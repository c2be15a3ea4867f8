#include <lanewise/support/cache.hpp>

#include <fmt/core.h>
#include <charconv>
#include <cstdlib>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/process.hpp>

namespace lw::support {

std::string fingerprint(const std::vector<std::string_view>& parts) {
  // 128-bit FNV-1a. Entries guard against accidents, not against whoever can write to the cache.
  using Hash = unsigned __int128;
  constexpr Hash prime = Hash{1} << 88 | 0x13b;
  Hash hash = Hash{0x6c62272e07bb0142} << 64 | 0x62b821756295c58d;
  for (const std::string_view part : parts) {
    hash = (hash ^ part.size()) * prime;
    for (const char byte : part) hash = (hash ^ static_cast<unsigned char>(byte)) * prime;
  }
  return fmt::format("{:032x}", hash);
}

namespace {

// An entry is a line with the format's version and a checksum, then each part after a line with its size.
std::string first_line(std::string_view body) { return fmt::format("lanewise-cache 1 {}\n", fingerprint({body})); }

std::optional<std::vector<std::string>> unpack(std::string_view entry) {
  std::string_view body = entry.substr(entry.find('\n') + 1);
  if (!entry.starts_with(first_line(body))) return std::nullopt;
  std::vector<std::string> parts;
  while (!body.empty()) {
    std::size_t size = 0;
    const char* end = std::from_chars(body.data(), body.data() + body.size(), size).ptr;
    const auto start = static_cast<std::size_t>(end - body.data()) + 1;
    if (start > body.size() || size > body.size() - start) return std::nullopt;
    parts.emplace_back(body.substr(start, size));
    body.remove_prefix(start + size);
  }
  return parts;
}

std::optional<std::filesystem::path> folder_from(const char* variable, const char* below) {
  const std::string_view value = environment(variable);
  if (value.empty()) return std::nullopt;
  return std::filesystem::path(value) / below;
}

}  // namespace

std::optional<std::filesystem::path> cache_folder() {
  // Of this variable alone, an empty value differs from none.
  if (std::getenv("LANEWISE_CACHE_DIR") != nullptr) return folder_from("LANEWISE_CACHE_DIR", "");
  if (auto folder = folder_from("XDG_CACHE_HOME", "lanewise")) return folder;
  return folder_from("HOME", ".cache/lanewise");
}

std::optional<std::vector<std::string>> read_cache(const std::string& key) {
  const auto folder = cache_folder();
  std::error_code error;
  if (!folder || !std::filesystem::is_regular_file(*folder / key, error)) return std::nullopt;
  try {
    return unpack(read_file(*folder / key));
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

void write_cache(const std::string& key, const std::vector<std::string_view>& parts) {
  const auto folder = cache_folder();
  if (!folder) return;
  const std::filesystem::path path = *folder / key;
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (error) return;
  // Writing to a pipe that has an entry's name would wait for ever.
  if (std::filesystem::is_other(path, error)) return;
  std::string body;
  for (const std::string_view part : parts) body.append(std::to_string(part.size())).append("\n").append(part);
  try {
    write_file_atomically(path, first_line(body) + body);
  } catch (const std::runtime_error&) {
    return;  // The next run compiles again.
  }
}

}  // namespace lw::support
