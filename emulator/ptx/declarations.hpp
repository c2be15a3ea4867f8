// PTX's declarations of variables, and its line information.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include <lanewise/emulator/ptx/program.hpp>
#include <lanewise/emulator/ptx/tokens.hpp>

namespace lw::emulator {

std::optional<Space> space_named(std::string_view name);

/// Reads what lies between a state space and a name, such as `.align 16 .b8`.
Variable read_attributes(Tokens& tokens, Space space);

/// Reads a name, its dimensions and its initial value. `resolve` gives the address of a name in that value.
Variable read_variable(Tokens& tokens, Variable attributes, const std::function<Arg(std::string_view)>& resolve);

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
