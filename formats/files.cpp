#include <lanewise/formats/files.hpp>

#include <fmt/core.h>
#include <unistd.h>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::error_code last_error() { return {errno, std::generic_category()}; }

[[noreturn]] void fail(const char* verb, const fs::path& path, std::error_code error) {
  const std::string message = fmt::format("cannot {} '{}': {}.", verb, path.string(), error.message());
  if (error == std::errc::no_space_on_device) throw Unavailable(message);
  throw BadInput(message);
}

std::error_code write_to(std::FILE* file, std::string_view content) {
  if (file == nullptr) return last_error();
  if (!content.empty() && std::fwrite(content.data(), 1, content.size(), file) != content.size()) return last_error();
  return std::fflush(file) == 0 ? std::error_code() : last_error();
}

/// Opening these by name would truncate, or rename over, the file that the shell redirected them to.
std::FILE* standard_stream(const fs::path& path) {
  if (path == "/dev/stdout" || path == "/dev/fd/1") return stdout;
  return path == "/dev/stderr" || path == "/dev/fd/2" ? stderr : nullptr;
}

std::error_code replace(const fs::path& path, std::string_view content) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  if (!error) fs::create_directories(target.parent_path(), error);
  if (error) return error;
  const fs::path draft = target.parent_path() / fmt::format(".lanewise-{}-{:x}", getpid(), std::random_device()());
  error = write_to(File(std::fopen(draft.c_str(), "wbx")).get(), content);
  std::error_code ignored;
  if (const auto old = fs::status(target, ignored); fs::exists(old)) fs::permissions(draft, old.permissions(), ignored);
  if (!error) fs::rename(draft, target, error);
  if (error) fs::remove(draft, ignored);
  return error;
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t size_limit) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) fail("read", path, last_error());
  std::string content;
  std::array<char, 1 << 16> chunk;
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    if (count > size_limit - content.size()) {
      throw BadInput(fmt::format("'{}' is larger than the limit of {} bytes.", path.string(), size_limit));
    }
    content.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) fail("read", path, last_error());
  return content;
}

void write_file_atomically(const fs::path& path, std::string_view content) {
  if (!path.has_filename()) throw BadInput(fmt::format("cannot write '{}': give a file's name.", path.string()));
  std::error_code error;
  if (std::FILE* stream = standard_stream(path)) {
    error = write_to(stream, content);
  } else if (const auto status = fs::status(path, error); fs::exists(status) && !fs::is_regular_file(status)) {
    error = write_to(File(std::fopen(path.c_str(), "wb")).get(), content);
  } else {
    error = replace(path, content);
  }
  if (error) fail("write", path, error);
}

}  // namespace lw::formats
