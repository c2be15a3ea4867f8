#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace lw::formats {

inline constexpr std::size_t default_size_limit = std::size_t{1} << 30;

/// The whole of a file or pipe, or for "-" of standard input. Throws BadInput if it cannot be read or holds more than
/// `size_limit` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t size_limit = default_size_limit);

/// Whether `write_file_atomically` sends this path's content to stdout.
bool names_stdout(const std::filesystem::path& path);

/// Readers see the old content or the new, never a part. Makes missing parent folders and writes through links.
/// Devices and pipes, such as /dev/stdout, are written directly. Throws BadInput, or Unavailable if the disk is full.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

}  // namespace lw::formats
