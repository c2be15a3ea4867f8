#include <lanewise/emulator/ptx/tokens.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/emulator/ptx/errors.hpp>
#include <lanewise/ptx_atoms/basics.cuh>
#include <lanewise/support/text.hpp>

namespace lw::emulator {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$'; }

std::size_t comment_or_space(std::string_view rest) {
  if (rest.starts_with("//")) return std::min(rest.find('\n'), rest.size());
  if (rest.starts_with("/*")) return std::min(rest.find("*/", 2), rest.size() - 2) + 2;
  return static_cast<unsigned char>(rest[0]) <= ' ' ? 1 : 0;
}

std::size_t token_length(std::string_view rest) {
  if (rest[0] == '"') {
    std::size_t end = 1;
    while (end < rest.size() && rest[end] != '"') end += rest[end] == '\\' ? 2 : 1;
    return std::min(end + 1, rest.size());
  }
  if (rest.size() > 1 && !is_letter(rest[0]) &&
      is_one_of(rest.substr(0, 2), "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"))
    return 2;
  const bool number = is_digit(rest[0]);
  if (!number && !is_letter(rest[0]) && rest[0] != '.' && rest[0] != '%') return 1;
  const bool decimal = number && (rest.size() < 2 || !is_letter(rest[1]));
  std::size_t end = 1;
  for (; end < rest.size(); ++end) {
    const char c = rest[end];
    const bool exponent_sign = decimal && (c == '-' || c == '+') && (rest[end - 1] | 32) == 'e';
    if (rest.substr(end).starts_with("::")) {
      ++end;
    } else if (!is_letter(c) && !is_digit(c) && !(decimal && c == '.') && !exponent_sign) {
      break;
    }
  }
  return end;
}

}  // namespace

Tokens::Tokens(std::string_view text) {
  int line = 1;
  while (!text.empty()) {
    std::size_t length = comment_or_space(text);
    if (length == 0) {
      length = token_length(text);
      tokens_.push_back({text.substr(0, length), line});
    }
    line += static_cast<int>(std::ranges::count(text.substr(0, length), '\n'));
    text.remove_prefix(length);
  }
  tokens_.push_back({"", line});
}

std::string_view Tokens::peek(std::size_t ahead) const {
  return tokens_[std::min(position + ahead, tokens_.size() - 1)].text;
}

bool Tokens::at_number() const { return !done() && is_digit(peek()[0]); }
bool Tokens::at_name() const { return !done() && (is_letter(peek()[0]) || peek()[0] == '%'); }

std::string_view Tokens::take() {
  if (done()) fail("the text ends too early");
  return tokens_[position++].text;
}

bool Tokens::accept(std::string_view text) {
  if (peek() != text) return false;
  ++position;
  return true;
}

void Tokens::expect(std::string_view text) {
  if (!accept(text)) fail(fmt::format("'{}' belongs before {}", text, support::excerpt(peek())));
}

void Tokens::skip_line() {
  for (const int first = line(); !done() && line() == first;) ++position;
}

void Tokens::skip_past(std::string_view text) {
  while (take() != text) {
  }
}

void Tokens::skip_braces() {
  expect("{");
  for (int depth = 1; depth > 0;) {
    const std::string_view token = take();
    depth += static_cast<int>(token == "{") - static_cast<int>(token == "}");
  }
}

void Tokens::fail(const std::string& what) const {
  throw UnreadablePtx(fmt::format("line {} of the PTX cannot be read: {}.", line(), what));
}

}  // namespace lw::emulator
