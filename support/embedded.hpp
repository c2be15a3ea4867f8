#pragma once

#include <span>
#include <string_view>

namespace lw::support {

/// A file of the source tree that travels inside the binary: a device header, a recording or a plotting script.
struct EmbeddedFile {
  std::string_view path;      ///< Relative to the source root, such as "ptx_atoms/form.cuh".
  std::string_view contents;  ///< Followed by a NUL, as is `path`.
};

// Each is linked into the one library that reads it: runtime/, validators/, output/ and debug/.
std::span<const EmbeddedFile> device_headers();
std::span<const EmbeddedFile> own_recordings();
std::span<const EmbeddedFile> plot_scripts();
std::span<const EmbeddedFile> stand_ins();

}  // namespace lw::support
