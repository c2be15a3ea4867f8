#include "helpers/paths.hpp"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

namespace lw::testing {

std::filesystem::path source_path(const std::filesystem::path& relative) {
  return std::filesystem::path(LANEWISE_SOURCE_DIR) / relative;
}

std::optional<std::filesystem::path> shared_path(const std::filesystem::path& relative) {
  auto path = source_path("../shared") / relative;
  if (!std::filesystem::exists(path)) return std::nullopt;
  return path;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "lanewise-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace lw::testing
