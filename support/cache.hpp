// The cache on disk, and the fingerprints that name its entries.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lw::support {

/// 32 hex digits that depend on every part and on where each ends. Tuning files are named by it, so it must not change.
std::string fingerprint(const std::vector<std::string_view>& parts);

/// $LANEWISE_CACHE_DIR, else lanewise in $XDG_CACHE_HOME or ~/.cache. An empty LANEWISE_CACHE_DIR turns caching off.
std::optional<std::filesystem::path> cache_folder();

/// `key` is a path relative to the cache's folder.
std::optional<std::vector<std::string>> read_cache(const std::string& key);
void write_cache(const std::string& key, const std::vector<std::string_view>& parts);

}  // namespace lw::support
