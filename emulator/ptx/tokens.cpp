#include <lanewise/emulator/ptx/tokens.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <bit>
#include <charconv>

#include <lanewise/emulator/ptx/errors.hpp>
#include <lanewise/formats/text.hpp>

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
  if (rest[0] == '"') return std::min(rest.find('"', 1), rest.size() - 1) + 1;
  if (rest.starts_with("<<") || rest.starts_with(">>")) return 2;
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

int precedence(std::string_view op) {
  if (op == "*" || op == "/" || op == "%") return 6;
  if (op == "+" || op == "-") return 5;
  if (op == "<<" || op == ">>") return 4;
  if (op == "&") return 3;
  if (op == "^") return 2;
  return op == "|" ? 1 : 0;
}

std::uint64_t apply(char op, std::uint64_t x, std::uint64_t y) {
  // clang-format off
  switch (op) {
    case '*': return x * y;
    case '/': return x / y;
    case '%': return x % y;
    case '+': return x + y;
    case '-': return x - y;
    case '<': return x << (y & 63);
    case '>': return x >> (y & 63);
    case '&': return x & y;
    case '^': return x ^ y;
    default:  return x | y;
  }
  // clang-format on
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
  if (!accept(text)) fail(fmt::format("'{}' belongs before {}", text, formats::excerpt(peek())));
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

std::uint64_t Tokens::primary(bool* is_double) {
  if (accept("+")) return constant(is_double, 7);
  if (accept("~")) return ~constant(nullptr, 7);
  if (accept("WARP_SZ")) return 32;
  if (accept("-")) {
    const bool single = peek().starts_with("0f") || peek().starts_with("0F");
    bool floating = false;
    const std::uint64_t value = constant(&floating, 7);
    if (is_double != nullptr) *is_double = floating;
    return floating ? value ^ (1ULL << 63) : single ? value ^ (1U << 31) : 0 - value;
  }
  if (accept("(")) {
    const std::uint64_t value = constant(is_double);
    expect(")");
    return value;
  }
  return literal(is_double);
}

std::uint64_t Tokens::literal(bool* is_double) {
  if (!at_number()) fail("a number belongs before " + formats::excerpt(peek()));
  std::string_view text = take();
  if (text.ends_with('U')) text.remove_suffix(1);
  const int prefix = text.size() > 2 && text[0] == '0' && is_letter(text[1]) ? text[1] | 32 : 0;
  const bool decimal_point = prefix == 0 && text.find_first_of(".eE") != std::string_view::npos;
  if (is_double != nullptr) *is_double = decimal_point || prefix == 'd';
  std::uint64_t value = 0;
  double real = 0;
  const int base = prefix == 'b' ? 2 : prefix != 0 ? 16 : text[0] == '0' ? 8 : 10;
  const auto read = decimal_point ? std::from_chars(text.begin(), text.end(), real)
                                  : std::from_chars(text.begin() + (prefix != 0 ? 2 : 0), text.end(), value, base);
  if (read.ec != std::errc() || read.ptr != text.end()) fail(formats::excerpt(text) + " is not a number");
  return decimal_point ? std::bit_cast<std::uint64_t>(real) : value;
}

std::uint64_t Tokens::constant(bool* is_double, int least_precedence) {
  if (++depth_ > 200) fail("an expression is nested too deeply");
  std::uint64_t value = primary(is_double);
  while (precedence(peek()) >= least_precedence) {
    const std::string_view op = take();
    const std::uint64_t right = constant(nullptr, precedence(op) + 1);
    if (right == 0 && (op == "/" || op == "%")) fail("a constant is divided by zero");
    value = apply(op[0], value, right);
  }
  --depth_;
  return value;
}

int Tokens::small_number() {
  const std::uint64_t value = constant();
  if (value > 1U << 30) fail(fmt::format("{} is too large here", value));
  return static_cast<int>(value);
}

void Tokens::fail(const std::string& what) const {
  throw UnreadablePtx(fmt::format("line {} of the PTX cannot be read: {}.", line(), what));
}

}  // namespace lw::emulator
