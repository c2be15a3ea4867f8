#include <lanewise/cli/progress.hpp>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <cstdio>

#include <lanewise/cli/output.hpp>

namespace lw::cli {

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
