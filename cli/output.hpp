#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <lanewise/cli/command.hpp>
#include <lanewise/formats/results.hpp>

namespace lw::cli {

/// The --json and --out pair. It must outlive parsing, so keep it with the command's other options.
struct Output {
  bool json = false;
  std::string path;

  void add_to(Arguments& arguments, const std::string& out_help = "Save the result as JSON");

  /// Whether emit() will use its `result`, for commands whose JSON is costly to build.
  [[nodiscard]] bool wants_json() const { return json || !path.empty(); }

  /// Prints `result` under --json and `text` otherwise, and saves `result` under --out.
  void emit(const formats::Json& result, std::string_view text) const;
};

/// Writes to stdout as it is.
void print(std::string_view text);

/// Whether stdout is a terminal that takes colour, and NO_COLOR is unset or empty.
bool use_colour();

/// One line on stderr that is rewritten as work proceeds and erased at the end. Silent unless stderr is a terminal.
class Progress {
 public:
  Progress();
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Safe to call from several threads.
  void show(std::string_view message) const;
  void show(std::size_t done, std::size_t total, std::string_view message) const;
  void clear() const { show(""); }

 private:
  std::size_t columns_ = 0;  ///< 0 when silent
};

}  // namespace lw::cli
