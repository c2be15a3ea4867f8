#pragma once

#include <filesystem>
#include <optional>

namespace lw::testing {

std::filesystem::path source_path(const std::filesystem::path& relative);

/// A file of the optional `shared` folder beside the checkout. Tests skip, with a reason, where it is absent.
std::optional<std::filesystem::path> shared_path(const std::filesystem::path& relative);

/// A fresh folder, removed with its contents at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace lw::testing
