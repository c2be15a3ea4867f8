// A disk cache that can only save time: a missing, damaged or read-only one is the same as an empty one.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/runtime/fingerprint.hpp>

namespace lw::runtime {

/// $LANEWISE_CACHE_DIR, else lanewise in $XDG_CACHE_HOME or ~/.cache. An empty LANEWISE_CACHE_DIR turns caching off.
std::optional<std::filesystem::path> cache_folder();

/// `key` is a path relative to the cache's folder.
std::optional<std::vector<std::string>> read_cache(const std::string& key);
void write_cache(const std::string& key, const std::vector<std::string_view>& parts);

}  // namespace lw::runtime
