#include <lanewise/emulator/ptx/constants.hpp>

#include <fmt/core.h>
#include <cctype>
#include <charconv>

#include <lanewise/formats/text.hpp>
#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::emulator {
namespace {

constexpr int unary_precedence = 7;
constexpr int deepest_expression = 200;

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

std::uint64_t literal(Tokens& tokens, bool* is_double) {
  if (!tokens.at_number()) tokens.fail("a number belongs before " + formats::excerpt(tokens.peek()));
  std::string_view text = tokens.take();
  if (text.ends_with('U')) text.remove_suffix(1);
  const int prefix =
      text.size() > 2 && text[0] == '0' && std::isalpha(static_cast<unsigned char>(text[1])) != 0 ? text[1] | 32 : 0;
  const bool decimal_point = prefix == 0 && text.find_first_of(".eE") != std::string_view::npos;
  if (is_double != nullptr) *is_double = decimal_point || prefix == 'd';
  std::uint64_t value = 0;
  double real = 0;
  const int base = prefix == 'b' ? 2 : prefix != 0 ? 16 : text[0] == '0' ? 8 : 10;
  const auto read = decimal_point ? std::from_chars(text.begin(), text.end(), real)
                                  : std::from_chars(text.begin() + (prefix != 0 ? 2 : 0), text.end(), value, base);
  if (read.ec != std::errc() || read.ptr != text.end()) tokens.fail(formats::excerpt(text) + " is not a number");
  return decimal_point ? std::bit_cast<std::uint64_t>(real) : value;
}

std::uint64_t expression(Tokens& tokens, bool* is_double, int least_precedence, int depth);

std::uint64_t primary(Tokens& tokens, bool* is_double, int depth) {
  if (tokens.accept("+")) return expression(tokens, is_double, unary_precedence, depth);
  if (tokens.accept("~")) return ~expression(tokens, nullptr, unary_precedence, depth);
  if (tokens.accept("WARP_SZ")) return warp_lanes;
  if (tokens.accept("-")) {
    const bool single = tokens.peek().starts_with("0f") || tokens.peek().starts_with("0F");
    bool floating = false;
    const std::uint64_t value = expression(tokens, &floating, unary_precedence, depth);
    if (is_double != nullptr) *is_double = floating;
    return floating ? value ^ (1ULL << 63) : single ? value ^ (1U << 31) : 0 - value;
  }
  if (tokens.accept("(")) {
    const std::uint64_t value = expression(tokens, is_double, 1, depth);
    tokens.expect(")");
    return value;
  }
  return literal(tokens, is_double);
}

std::uint64_t expression(Tokens& tokens, bool* is_double, int least_precedence, int depth) {
  if (++depth > deepest_expression) tokens.fail("an expression is nested too deeply");
  std::uint64_t value = primary(tokens, is_double, depth);
  while (precedence(tokens.peek()) >= least_precedence) {
    const std::string_view op = tokens.take();
    const std::uint64_t right = expression(tokens, nullptr, precedence(op) + 1, depth);
    if (right == 0 && (op == "/" || op == "%")) tokens.fail("a constant is divided by zero");
    value = apply(op[0], value, right);
  }
  return value;
}

}  // namespace

std::uint64_t read_constant(Tokens& tokens, bool* is_double) { return expression(tokens, is_double, 1, 0); }

int read_small_number(Tokens& tokens) {
  const std::uint64_t value = read_constant(tokens);
  if (value > 1U << 30) tokens.fail(fmt::format("{} is too large here", value));
  return static_cast<int>(value);
}

}  // namespace lw::emulator
