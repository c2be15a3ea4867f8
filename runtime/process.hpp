// Other programs, started without a shell.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lw::runtime {

struct ProcessResult {
  int status = 0;  ///< The exit status, or 128 plus the signal that ended it.
  std::string out;
  std::string err;
};

/// Runs `command[0]`, a path or a name on PATH, with no input, and waits. Throws Unavailable if it cannot start.
ProcessResult run_process(const std::vector<std::string>& command);

/// Looks on PATH, then in the toolkits and wheels that toolkit.hpp finds.
std::optional<std::filesystem::path> find_tool(std::string_view name);

/// A fresh private folder for a tool's files, removed with its contents at the end of the scope.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace lw::runtime
