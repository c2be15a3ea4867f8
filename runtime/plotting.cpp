#include <lanewise/runtime/plotting.hpp>

#include <fmt/core.h>
#include <cstdlib>

#include <lanewise/formats/files.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/embedded.hpp>
#include <lanewise/runtime/lines.hpp>
#include <lanewise/runtime/process.hpp>

namespace lw::runtime {

std::filesystem::path draw_report(const formats::Json& contents, const std::filesystem::path& folder) {
  const ScratchFolder scratch;
  const std::filesystem::path drawn = scratch.path() / "drawn";
  for (const auto& [path, text] : embedded_files()) {
    if (path.starts_with("plots/")) formats::write_file_atomically(scratch.path() / path, text);
  }
  formats::write_file_atomically(scratch.path() / "__main__.py", "from plots.main import main\nmain()\n");
  formats::write_file_atomically(scratch.path() / "contents.json", formats::to_text(contents));

  const char* const chosen = std::getenv("LANEWISE_PYTHON");
  const std::string python = chosen != nullptr && *chosen != '\0' ? chosen : "python3";
  const ProcessResult result = run_process({python, scratch.path(), scratch.path() / "contents.json", drawn});
  if (result.err.find("ModuleNotFoundError") != std::string::npos) {
    throw Unavailable(fmt::format(
        "the report needs matplotlib: run `{} -m pip install matplotlib`, or name another Python in LANEWISE_PYTHON.",
        python));
  }
  if (result.status != 0) {
    const auto lines = detail::split(result.err, '\n');
    throw BadInput(fmt::format("these results cannot be drawn ({}); save them again with --out.",
                               lines.empty() ? "no reason was given" : lines.back()));
  }
  // An earlier report stays whole until the new one is.
  for (const auto& entry : std::filesystem::directory_iterator(drawn)) {
    formats::write_file_atomically(folder / entry.path().filename(), formats::read_file(entry.path()));
  }
  return folder / "index.html";
}

}  // namespace lw::runtime
