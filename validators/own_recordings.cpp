#include <lanewise/validators/own_recordings.hpp>

#include <lanewise/formats/files.hpp>
#include <lanewise/runtime/embedded.hpp>

namespace lw::validators {

std::vector<formats::Recording> own_recording_headers() {
  std::vector<formats::Recording> headers;
  for (const auto& [path, contents] : runtime::embedded_files()) {
    if (path.starts_with("recordings/")) headers.push_back(formats::decode_recording_header(contents, path));
  }
  return headers;
}

formats::Recording load_recording(const std::string& name) {
  std::error_code ignored;
  for (const auto& [path, contents] : runtime::embedded_files()) {
    if (path == "recordings/" + name + ".lwrec" && !std::filesystem::exists(name, ignored)) {
      return formats::decode_recording(contents, path);
    }
  }
  return formats::decode_recording(formats::read_file(name), name);
}

}  // namespace lw::validators
