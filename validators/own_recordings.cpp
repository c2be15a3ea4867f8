#include <lanewise/validators/own_recordings.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include <lanewise/formats/files.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/runtime/embedded.hpp>

namespace lw::validators {

formats::VerifiedForms verified_forms() {
  formats::VerifiedForms verified;
  for (const auto& [path, contents] : runtime::embedded_files()) {
    if (!path.ends_with(".lwrec")) continue;
    const formats::Recording header = formats::decode_recording_header(contents, path);
    const formats::Witness witness{header.machine.gpu, parse_arch(header.machine.arch)};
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

formats::Json own_result(std::string_view command) {
  const auto files = runtime::embedded_files();
  const auto file =
      std::ranges::find(files, fmt::format("recordings/h100-{}.json", command), &runtime::EmbeddedFile::path);
  if (file == files.end()) throw Unavailable(fmt::format("this build holds no saved result of {}.", command));
  formats::Json result = formats::Json::parse(file->contents);
  result["source"] = name(formats::Source::recording);
  return result;
}

}  // namespace lw::validators
