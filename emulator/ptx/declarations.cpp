#include <lanewise/emulator/ptx/declarations.hpp>

#include <algorithm>
#include <bit>

namespace lw::emulator {
namespace {

constexpr std::size_t largest_variable = std::size_t{1} << 30;
constexpr std::size_t longest_path = 4096;
constexpr std::ptrdiff_t most_callers = 64;

std::uint64_t read_literal(Tokens& tokens, const Scalar& type) {
  bool is_double = false;
  const std::uint64_t value = tokens.constant(&is_double);
  if (!is_double || type.bits != 32) return value;
  return std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(value)));
}

void read_initial(Tokens& tokens, Variable& variable, const std::function<Arg(std::string_view)>& resolve) {
  int depth = 0;
  do {
    while (tokens.accept("{")) ++depth;
    std::uint64_t value = 0;
    // nvcc spells a pointer in a byte array as eight masks of one address, from 0xFF(name) up.
    const bool masked = tokens.at_number() && tokens.peek(1) == "(";
    const bool first_byte = !masked || tokens.constant() == 0xff;
    if (masked) tokens.expect("(");
    if (tokens.at_name()) {
      const bool generic = tokens.accept("generic") && tokens.accept("(");
      Arg target = resolve(tokens.take());
      if (generic) tokens.expect(")");
      if (tokens.accept("+")) target.value = tokens.constant();
      if (first_byte) variable.pointers.push_back({variable.initial.size(), target});
    } else {
      value = read_literal(tokens, variable.type);
    }
    if (masked) tokens.expect(")");
    for (int byte = 0; byte < variable.type.bytes(); ++byte, value >>= 8) variable.initial.push_back(value & 0xff);
    while (depth > 0 && tokens.accept("}")) --depth;
  } while (depth > 0 && tokens.accept(","));
  variable.bytes = std::max(variable.bytes, variable.initial.size());
}

}  // namespace

std::optional<Space> space_named(std::string_view name) {
  name = name.substr(0, name.find("::"));
  if (name == "global") return Space::global;
  if (name == "shared") return Space::shared;
  if (name == "local") return Space::local;
  if (name == "param") return Space::param;
  if (name == "const") return Space::constant;
  return std::nullopt;
}

Variable read_attributes(Tokens& tokens, Space space) {
  Variable variable{.space = space};
  std::size_t elements = 1;
  bool pointee = false;
  while (tokens.peek().starts_with('.')) {
    const std::string_view word = tokens.take().substr(1);
    if (const auto type = scalar_named(word)) variable.type = *type;
    if (word == "v2" || word == "v4") elements = word[1] - '0';
    if (word == "ptr") pointee = true;
    if (word == "attribute") tokens.skip_past(")");
    if (word == "align") {
      const int alignment = tokens.small_number();
      if (!pointee) variable.alignment = alignment;
    }
  }
  if (variable.type.bits == 0) tokens.fail("a declaration lacks a type that the emulator knows");
  variable.bytes = elements * variable.type.bytes();
  variable.alignment = std::max(variable.alignment, variable.bytes);
  return variable;
}

Variable read_variable(Tokens& tokens, Variable attributes, const std::function<Arg(std::string_view)>& resolve) {
  Variable variable = std::move(attributes);
  variable.name = tokens.take();
  while (tokens.accept("[")) {
    variable.is_array = true;
    variable.bytes *= tokens.peek() == "]" ? 0 : tokens.small_number();
    if (variable.bytes > largest_variable) tokens.fail(variable.name + " is larger than 1 GiB");
    tokens.expect("]");
  }
  if (tokens.accept("=")) read_initial(tokens, variable, resolve);
  return variable;
}

void LineTable::read_file(Tokens& tokens) {
  const int index = tokens.small_number();
  const std::string_view quoted = tokens.peek();
  if (quoted.size() > longest_path + 2) tokens.fail("a file's name is longer than any path");
  tokens.skip_line();
  if (quoted.size() < 2) return;
  const std::string& path = files_[index] = quoted.substr(1, quoted.size() - 2);
  if (path == source_file_ || path.ends_with("/" + source_file_)) own_file_ = index;
}

void LineTable::read_loc(Tokens& tokens) {
  const auto position = [&] { return Position{tokens.small_number(), tokens.small_number(), tokens.small_number()}; };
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
