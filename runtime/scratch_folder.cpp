#include <lanewise/runtime/scratch_folder.hpp>

#include <cstdlib>
#include <string>
#include <system_error>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::runtime {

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

}  // namespace lw::runtime
