#pragma once

#include <span>
#include <string_view>

namespace lw::support {

/// A file of the source tree that travels inside the binary: a device header, a recording or a plotting script.
struct EmbeddedFile {
  std::string_view path;      ///< Relative to the source root, such as "ptx_atoms/form.cuh".
  std::string_view contents;  ///< Followed by a NUL, as is `path`.
};

std::span<const EmbeddedFile> embedded_files();

}  // namespace lw::support
