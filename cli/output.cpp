#include <lanewise/cli/output.hpp>

#include <unistd.h>
#include <algorithm>
#include <cstdio>

#include <lanewise/formats/files.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/environment.hpp>

namespace lw::cli {
namespace {

void require_written(bool written) {
  if (!written) throw Unavailable("cannot write the output; is the disk full?");
}

}  // namespace

void Output::add_to(Arguments& arguments, const std::string& out_help) {
  arguments.flag("--json", json, "Print one JSON object, and nothing else");
  arguments.add("--out", path, out_help).value_name("FILE");
}

bool Output::saves_to_stdout() const {
  return formats::names_stdout(path) ||
         std::ranges::any_of(other_paths, [](const std::string* other) { return formats::names_stdout(*other); });
}

void Output::show(std::string_view text) const {
  if (!saves_to_stdout()) print(text);
}

void Output::emit(const formats::Json& result, std::string_view text) const {
  // Printing comes first, so that a bad path does not cost the user a long run's numbers.
  show(json ? formats::to_text(result) : text);
  if (!path.empty()) formats::save_result(path, result);
}

void print(std::string_view text) {
  require_written(text.empty() || std::fwrite(text.data(), 1, text.size(), stdout) == text.size());
}

void flush_stdout() { require_written(std::fflush(stdout) == 0); }

bool is_terminal(int descriptor) { return isatty(descriptor) != 0 && runtime::environment("TERM") != "dumb"; }

bool use_colour() { return is_terminal(STDOUT_FILENO) && runtime::environment("NO_COLOR").empty(); }

}  // namespace lw::cli
