// Reading and writing whole files, their size limits, and scratch folders.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace lw::support {

inline constexpr std::size_t default_size_limit = std::size_t{1} << 30;

/// The whole of a file or pipe, or for "-" of standard input. Throws BadInput if it cannot be read or holds more than
/// `size_limit` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t size_limit = default_size_limit);

/// Whether `write_file_atomically` sends this path's content to stdout.
bool names_stdout(const std::filesystem::path& path);

/// Readers see the old content or the new, never a part. Makes missing parent folders and writes through links.
/// Devices and pipes, such as /dev/stdout, are written directly. Throws BadInput, or Unavailable if the disk is full.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

}  // namespace lw::support

namespace lw::support::limits {

inline constexpr std::size_t text_bytes = std::size_t{256} << 20;
/// A pipe or a device has no size to look at, so an endless one is read this far before it is refused.
inline constexpr std::size_t stream_bytes = std::size_t{256} << 20;
inline constexpr std::size_t shape_list_bytes = std::size_t{16} << 20;
inline constexpr std::size_t array_items = std::size_t{1} << 28;
inline constexpr int bracket_depth = 9;
/// Copying and printing JSON recurse, so a deeper file could overflow the stack.
inline constexpr std::size_t json_depth = 64;
/// An object that keeps its order finds a field by looking at each.
inline constexpr int json_fields = 1000;

}  // namespace lw::support::limits

namespace lw::support {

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

}  // namespace lw::support
