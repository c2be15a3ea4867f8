#include <lanewise/emulator/ptx/declarations.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/emulator/ptx/constants.hpp>

namespace lw::emulator {
namespace {

constexpr std::size_t largest_variable = std::size_t{1} << 30;

std::uint64_t read_literal(Tokens& tokens, const Scalar& type) {
  bool is_double = false;
  const std::uint64_t value = read_constant(tokens, &is_double);
  if (!is_double || type.bits != 32) return value;
  return narrowed_to_f32(value);
}

void read_initial(Tokens& tokens, Variable& variable, const std::function<Arg(std::string_view)>& resolve) {
  int depth = 0;
  do {
    while (tokens.accept("{")) ++depth;
    std::uint64_t value = 0;
    // nvcc spells a pointer in a byte array as eight masks of one address, from 0xFF(name) up.
    const bool masked = tokens.at_number() && tokens.peek(1) == "(";
    const bool first_byte = !masked || read_constant(tokens) == 0xff;
    if (masked) tokens.expect("(");
    if (tokens.at_name()) {
      const bool generic = tokens.accept("generic") && tokens.accept("(");
      Arg target = resolve(tokens.take());
      if (generic) tokens.expect(")");
      if (tokens.accept("+")) target.value = read_constant(tokens);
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
      const int alignment = read_small_number(tokens);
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
    variable.bytes *= tokens.peek() == "]" ? 0 : read_small_number(tokens);
    if (variable.bytes > largest_variable) {
      tokens.fail(fmt::format("{} is larger than {} GiB", variable.name, largest_variable >> 30));
    }
    tokens.expect("]");
  }
  if (tokens.accept("=")) read_initial(tokens, variable, resolve);
  return variable;
}

}  // namespace lw::emulator
