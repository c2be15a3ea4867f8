#include <lanewise/validators/own_recordings.hpp>

#include <lanewise/formats/files.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/runtime/embedded.hpp>

namespace lw::validators {

render::VerifiedForms verified_forms() {
  render::VerifiedForms verified;
  for (const auto& [path, contents] : runtime::embedded_files()) {
    if (!path.starts_with("recordings/")) continue;
    const formats::Recording header = formats::decode_recording_header(contents, path);
    const render::Witness witness{header.machine.gpu, parse_arch(header.machine.arch)};
    for (const formats::RecordedForm& recorded : header.forms) {
      if (recorded.agreed) verified.emplace(recorded.form, witness);
    }
  }
  return verified;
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
