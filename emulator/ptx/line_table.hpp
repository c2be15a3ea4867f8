#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/emulator/ptx/program.hpp>
#include <lanewise/emulator/ptx/tokens.hpp>

namespace lw::emulator {

/// A path as `.file` spells it, with each byte beyond ASCII in octal, and the rest escaped as in C.
std::string unescaped(std::string_view text);

/// Follows `.file` and `.loc`, to place each instruction in the user's own file.
class LineTable {
 public:
  explicit LineTable(std::string_view source_file) : source_file_(source_file) {}

  void read_file(Tokens& tokens);
  void read_loc(Tokens& tokens);
  void start_function() { chain_.clear(); }
  /// The index in `locations` for an instruction that starts here. It is added if it is new.
  int locate(std::vector<Location>& locations, int ptx_line, bool in_kernel) const;

 private:
  using Position = std::array<int, 3>;  ///< File, line and column.

  std::string source_file_;
  std::map<int, std::string> files_;
  int own_file_ = -1;
  std::vector<Position> chain_;  ///< Innermost first.
  std::map<Position, std::vector<Position>> chains_;
};

}  // namespace lw::emulator
