#include <lanewise/cli/output.hpp>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/toolkit.hpp>

namespace lw::cli {
namespace {

using runtime::environment;

bool is_terminal(int descriptor) { return isatty(descriptor) != 0 && environment("TERM") != "dumb"; }

}  // namespace

void Output::add_to(Arguments& arguments, const std::string& out_help) {
  arguments.flag("--json", json, "Print one JSON object, and nothing else");
  arguments.add("--out", path, out_help).value_name("FILE");
}

void Output::emit(const formats::Json& result, std::string_view text) const {
  // Printing comes first, so that a bad path does not cost the user a long run's numbers.
  const bool saved_to_stdout = path == "/dev/stdout";
  if (!saved_to_stdout) print(json ? formats::to_text(result) : text);
  if (!path.empty()) formats::save_result(path, result);
}

void print(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    throw Unavailable("cannot write the output; is the disk full?");
  }
}

bool use_colour() { return is_terminal(STDOUT_FILENO) && environment("NO_COLOR").empty(); }

Progress::Progress() {
  if (!is_terminal(STDERR_FILENO)) return;
  winsize size{};
  columns_ = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void Progress::show(std::string_view message) const {
  // A line that wraps cannot be erased.
  if (columns_ > 0) fmt::print(stderr, "\r\x1b[K{}", message.substr(0, columns_ - 1));
}

void Progress::show(std::size_t done, std::size_t total, std::string_view message) const {
  show(fmt::format("[{}/{}] {}", done, total, message));
}

}  // namespace lw::cli
