#include <lanewise/emulator/ptx/line_table.hpp>

#include <algorithm>
#include <charconv>

#include <lanewise/emulator/ptx/constants.hpp>

namespace lw::emulator {
namespace {

constexpr std::size_t longest_path = 4096;
constexpr std::ptrdiff_t most_callers = 64;

}  // namespace

std::string unescaped(std::string_view text) {
  constexpr std::string_view letters = "abfnrtv";
  constexpr std::string_view controls = "\a\b\f\n\r\t\v";
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      plain += text[at];
      continue;
    }
    const std::string_view escape = text.substr(++at, 3);
    unsigned byte = 0;
    const char* end = std::from_chars(escape.begin(), escape.end(), byte, 8).ptr;
    if (end != escape.begin()) {
      plain += static_cast<char>(byte);
      at += end - escape.begin() - 1;
    } else {
      const std::size_t control = letters.find(text[at]);
      plain += control == std::string_view::npos ? text[at] : controls[control];
    }
  }
  return plain;
}

void LineTable::read_file(Tokens& tokens) {
  const int index = read_small_number(tokens);
  const std::string_view quoted = tokens.peek();
  if (quoted.size() > 4 * longest_path + 2) tokens.fail("a file's name is longer than any path");
  tokens.skip_line();
  if (quoted.size() < 2) return;
  const std::string& path = files_[index] = unescaped(quoted.substr(1, quoted.size() - 2));
  if (path == source_file_ || path.ends_with("/" + source_file_)) own_file_ = index;
}

void LineTable::read_loc(Tokens& tokens) {
  const auto position = [&] {
    return Position{read_small_number(tokens), read_small_number(tokens), read_small_number(tokens)};
  };
  std::vector<Position> chain{position()};
  while (tokens.accept(",")) {
    if (tokens.take() == "inlined_at") {
      const Position caller = position();
      const auto& outer = chains_.try_emplace(caller, 1, caller).first->second;
      chain.insert(chain.end(), outer.begin(),
                   outer.begin() + std::min(std::ssize(outer), most_callers + 1 - std::ssize(chain)));
    } else if (tokens.take(); tokens.accept("+")) {
      tokens.take();
    }
  }
  chains_[chain[0]] = chain;
  // Line 0 marks code that the optimiser merged, for which the line before is the best guess.
  if (chain[0][1] != 0 || chain.size() > 1) chain_ = std::move(chain);
}

int LineTable::locate(std::vector<Location>& locations, int ptx_line, bool in_kernel) const {
  Location here{.line = source_file_.empty() ? ptx_line : 0};
  for (const auto& [file, line, column] : chain_) {
    if (source_file_.empty() || file != own_file_ || line == 0) continue;
    if (here.line == 0) {
      here.line = line;
    } else {
      here.callers.push_back(line);
    }
  }
  if (here.line == 0 && in_kernel && !chain_.empty() && files_.contains(chain_.back()[0])) {
    here = {files_.at(chain_.back()[0]), chain_.back()[1]};
  }
  const bool repeats = !locations.empty() && locations.back().line == here.line && locations.back().file == here.file &&
                       locations.back().callers == here.callers;
  if (!repeats) locations.push_back(std::move(here));
  return static_cast<int>(locations.size()) - 1;
}

}  // namespace lw::emulator
