#include <lanewise/support/files.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <string>
#include <system_error>

#include <lanewise/ptx_atoms/basics.cuh>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::support {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::error_code last_error() { return {errno, std::generic_category()}; }

[[noreturn]] void fail(const char* verb, const fs::path& path, std::error_code error) {
  const std::string message = fmt::format("cannot {} '{}': {}.", verb, path.string(), error.message());
  if (const int code = error.value(); code == ENOSPC || code == EDQUOT || code == EFBIG) throw Unavailable(message);
  throw BadInput(message);
}

[[noreturn]] void fail_as_too_large(const fs::path& path, std::size_t limit, bool is_stream) {
  const bool round = limit != 0 && limit % (1 << 20) == 0;
  throw BadInput(fmt::format("'{}' is larger than the limit of {} {}{}.", path.string(), round ? limit >> 20 : limit,
                             round ? "MiB" : "bytes", is_stream ? " for a pipe or device" : ""));
}

/// An ordinary open would wait for ever on a named pipe that has no writer.
File open_without_waiting(const fs::path& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) fail("read", path, last_error());
  File file(fdopen(descriptor, "rb"));
  if (file) return file;
  close(descriptor);
  throw std::bad_alloc();
}

/// Gives the pipe's writer a moment to start, and returns what had to be read to learn that there is one.
std::string await_writer(int descriptor, const fs::path& path) {
  constexpr int patience_ms = 800;
  pollfd pipe{.fd = descriptor, .events = POLLIN};
  if (poll(&pipe, 1, patience_ms) != 0) return {};
  char first = 0;
  const ssize_t count = read(descriptor, &first, 1);
  if (count == 0)
    throw BadInput(fmt::format("'{}' is a pipe that nothing writes to; start its writer first.", path.string()));
  return count == 1 ? std::string{first} : std::string();
}

std::error_code write_to(std::FILE* file, std::string_view content) {
  if (file == nullptr) return last_error();
  if (!content.empty() && std::fwrite(content.data(), 1, content.size(), file) != content.size()) return last_error();
  return std::fflush(file) == 0 ? std::error_code() : last_error();
}

/// A network's file system may report a full disk only on closing.
std::error_code write_and_close(const fs::path& path, const char* mode, std::string_view content) {
  File file(std::fopen(path.c_str(), mode));
  if (const std::error_code error = write_to(file.get(), content)) return error;
  return std::fclose(file.release()) == 0 ? std::error_code() : last_error();
}

/// Opening these by name would truncate, or rename over, the file that the shell redirected them to.
std::FILE* standard_stream(const fs::path& path) {
  if (names_stdout(path)) return stdout;
  return is_one_of<std::string_view>(path.native(), "/dev/stderr", "/dev/fd/2", "/proc/self/fd/2") ? stderr : nullptr;
}

std::error_code replace(const fs::path& path, std::string_view content) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  if (!error) fs::create_directories(target.parent_path(), error);
  if (error) return error;
  const fs::path draft = target.parent_path() / fmt::format(".lanewise-{}-{:x}", getpid(), std::random_device()());
  error = write_and_close(draft, "wbxe", content);
  std::error_code ignored;
  if (const auto old = fs::status(target, ignored); fs::exists(old)) fs::permissions(draft, old.permissions(), ignored);
  if (!error) fs::rename(draft, target, error);
  if (error) fs::remove(draft, ignored);
  return error;
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t size_limit) {
  const File file = open_without_waiting(path);
  const int descriptor = fileno(file.get());
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail("read", path, last_error());
  const bool is_stream = !S_ISREG(status.st_mode);
  const std::size_t limit = is_stream ? std::min(size_limit, limits::stream_bytes) : size_limit;
  const std::size_t size = is_stream ? 0 : status.st_size;
  std::string content = S_ISFIFO(status.st_mode) && path != "-" ? await_writer(descriptor, path) : std::string();
  if (size + content.size() > limit) fail_as_too_large(path, limit, is_stream);
  fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) & ~O_NONBLOCK);
  content.reserve(size);
  std::array<char, 1 << 16> chunk;
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    if (count > limit - content.size()) fail_as_too_large(path, limit, is_stream);
    // Growing by doubling would spend most of an endless stream's time on copying.
    if (is_stream && content.size() > limit / 16) content.reserve(limit);
    content.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) fail("read", path, last_error());
  return content;
}

bool names_stdout(const fs::path& path) {
  return is_one_of<std::string_view>(path.native(), "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1");
}

void write_file_atomically(const fs::path& path, std::string_view content) {
  if (!path.has_filename()) throw BadInput(fmt::format("cannot write '{}': give a file's name.", path.string()));
  std::error_code error;
  if (std::FILE* stream = standard_stream(path)) {
    error = write_to(stream, content);
    if (error == std::errc::broken_pipe) return;  // Its reader has all that it wants.
  } else if (const auto status = fs::status(path, error); fs::exists(status) && !fs::is_regular_file(status)) {
    error = write_and_close(path, "wbe", content);
  } else {
    error = replace(path, content);
  }
  if (error) fail("write", path, error);
}

ScratchFolder::ScratchFolder() {
  std::error_code error;
  std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  // A tool would take a relative path that starts with a dash for an option.
  if (!error) parent = std::filesystem::absolute(parent, error);
  std::string pattern = parent / "lanewise-XXXXXX";
  if (error || mkdtemp(pattern.data()) == nullptr) {
    throw Unavailable("A temporary folder cannot be made, so set TMPDIR to a writable one that has room.");
  }
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace lw::support
