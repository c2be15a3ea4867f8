// Finding the headers and macros that a user's own build would give a file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lw::debug {

struct BuildFlags {
  std::filesystem::path from;  ///< Empty if no compile_commands.json lists the file.
  std::vector<std::string> include_folders;
  std::vector<std::string> defines;
};

/// From a compile_commands.json in a folder above `file`, or in a build folder of one.
BuildFlags flags_of(const std::filesystem::path& file);

/// The folder nearest to `file`, within its project, from which `header` can be included.
std::optional<std::filesystem::path> folder_with(const std::string& header, const std::filesystem::path& file);

/// The header that a compiler's log says is missing, or nothing.
std::string missing_header(std::string_view log);

}  // namespace lw::debug
