#include <lanewise/emulator/ptx/constants.hpp>

#include <fmt/core.h>
#include <cctype>
#include <charconv>
#include <optional>

#include <lanewise/ptx_atoms/basics.cuh>
#include <lanewise/support/text.hpp>

namespace lw::emulator {
namespace {

constexpr int shift_precedence = 8;
constexpr int unary_precedence = 11;
constexpr int deepest_expression = 200;

struct Constant {
  /// A single is written 0f, and takes no part in arithmetic.
  enum class Kind : unsigned char { s64, u64, f64, single };
  std::uint64_t bits = 0;
  Kind kind = Kind::s64;
};

Constant truth(bool holds) { return {holds ? 1U : 0U}; }
Constant real(double value) { return {std::bit_cast<std::uint64_t>(value), Constant::Kind::f64}; }

int precedence(std::string_view op) {
  if (op.empty() || op.size() > 2 || op == "," || op == ";") return 0;
  if (is_one_of(op, "*", "/", "%")) return 10;
  if (is_one_of(op, "+", "-")) return 9;
  if (is_one_of(op, "<<", ">>")) return shift_precedence;
  if (is_one_of(op, "<", ">", "<=", ">=")) return 7;
  if (is_one_of(op, "==", "!=")) return 6;
  return op == "&" ? 5 : op == "^" ? 4 : op == "|" ? 3 : op == "&&" ? 2 : op == "||" ? 1 : 0;
}

template <class Number>
std::optional<Constant> compare(std::string_view op, Number x, Number y) {
  if (op == "<") return truth(x < y);
  if (op == ">") return truth(x > y);
  if (op == "<=") return truth(x <= y);
  if (op == ">=") return truth(x >= y);
  if (op == "==") return truth(x == y);
  if (op == "!=") return truth(x != y);
  return std::nullopt;
}

Constant apply_real(const Tokens& tokens, std::string_view op, double x, double y) {
  if (const auto result = compare(op, x, y)) return *result;
  if (op == "+") return real(x + y);
  if (op == "-") return real(x - y);
  if (op == "*") return real(x * y);
  if (op != "/") tokens.fail(fmt::format("{} takes only integers", op));
  return real(x / y);
}

/// As in C, a result is unsigned if either operand is. But a remainder always is, and shifts count modulo 64.
Constant apply(const Tokens& tokens, std::string_view op, Constant left, Constant right) {
  const std::uint64_t x = left.bits;
  const std::uint64_t y = right.bits;
  if (left.kind == Constant::Kind::f64 && right.kind == Constant::Kind::f64)
    return apply_real(tokens, op, std::bit_cast<double>(x), std::bit_cast<double>(y));
  const Constant::Kind kind = std::max(left.kind, right.kind);
  if (kind > Constant::Kind::u64) tokens.fail(fmt::format("{} takes two integers, or two decimal numbers", op));
  const auto signed_x = static_cast<std::int64_t>(x);
  const auto signed_y = static_cast<std::int64_t>(y);
  if (const auto result = kind == Constant::Kind::s64 ? compare(op, signed_x, signed_y) : compare(op, x, y))
    return *result;
  if (op == "&&") return truth(x != 0 && y != 0);
  if (op == "||") return truth(x != 0 || y != 0);
  if (y == 0 && is_one_of(op, "/", "%")) tokens.fail("a constant is divided by zero");
  // clang-format off
  switch (op[0]) {
    case '*': return {x * y, kind};
    case '/': return {kind == Constant::Kind::u64 ? x / y : signed_y == -1 ? 0 - x : static_cast<std::uint64_t>(signed_x / signed_y), kind};
    case '%': return {x % y, Constant::Kind::u64};
    case '+': return {x + y, kind};
    case '-': return {x - y, kind};
    case '<': return {x << (y & 63), left.kind};
    case '>': return {left.kind == Constant::Kind::u64 ? x >> (y & 63) : static_cast<std::uint64_t>(signed_x >> (y & 63)), left.kind};
    case '&': return {x & y, kind};
    case '^': return {x ^ y, kind};
    default:  return {x | y, kind};
  }
  // clang-format on
}

Constant literal(Tokens& tokens) {
  if (!tokens.at_number()) tokens.fail("a number belongs before " + support::excerpt(tokens.peek()));
  std::string_view text = tokens.take();
  const bool is_unsigned = text.ends_with('U');
  if (is_unsigned) text.remove_suffix(1);
  const int prefix =
      text.size() > 2 && text[0] == '0' && std::isalpha(static_cast<unsigned char>(text[1])) != 0 ? text[1] | 32 : 0;
  const bool decimal_point = prefix == 0 && text.find_first_of(".eE") != std::string_view::npos;
  std::uint64_t value = 0;
  double decimal = 0;
  const int base = prefix == 'b' ? 2 : prefix != 0 ? 16 : text[0] == '0' ? 8 : 10;
  const auto read = decimal_point ? std::from_chars(text.begin(), text.end(), decimal)
                                  : std::from_chars(text.begin() + (prefix != 0 ? 2 : 0), text.end(), value, base);
  if (read.ec != std::errc() || read.ptr != text.end()) tokens.fail(support::excerpt(text) + " is not a number");
  if (decimal_point) return real(decimal);
  if (prefix == 'd' || prefix == 'f') return {value, prefix == 'd' ? Constant::Kind::f64 : Constant::Kind::single};
  return {value, is_unsigned || value >> 63 != 0 ? Constant::Kind::u64 : Constant::Kind::s64};
}

Constant expression(Tokens& tokens, int least_precedence, int depth);

Constant primary(Tokens& tokens, int depth) {
  const auto operand = [&] { return expression(tokens, unary_precedence, depth); };
  if (tokens.accept("+")) return operand();
  if (tokens.accept("~")) return {~operand().bits, Constant::Kind::u64};
  if (tokens.accept("!")) return truth(operand().bits == 0);
  if (tokens.accept("WARP_SZ")) return {warp_lanes};
  if (tokens.accept("-")) {
    const auto [bits, kind] = operand();
    return {kind == Constant::Kind::f64      ? bits ^ (1ULL << 63)
            : kind == Constant::Kind::single ? bits ^ (1U << 31)
                                             : 0 - bits,
            kind};
  }
  if (!tokens.accept("(")) return literal(tokens);
  if (is_one_of(tokens.peek(), ".s64", ".u64")) {
    const Constant::Kind kind = tokens.take() == ".s64" ? Constant::Kind::s64 : Constant::Kind::u64;
    tokens.expect(")");
    return {operand().bits, kind};
  }
  const Constant value = expression(tokens, 0, depth);
  tokens.expect(")");
  return value;
}

/// A precedence of 0 takes `?:` too.
Constant expression(Tokens& tokens, int least_precedence, int depth) {
  if (++depth > deepest_expression) tokens.fail("an expression is nested too deeply");
  Constant value = primary(tokens, depth);
  while (precedence(tokens.peek()) >= std::max(1, least_precedence)) {
    const std::string_view op = tokens.take();
    value = apply(tokens, op, value, expression(tokens, precedence(op) + 1, depth));
  }
  if (least_precedence > 0 || !tokens.accept("?")) return value;
  const Constant if_true = expression(tokens, 0, depth);
  tokens.expect(":");
  const Constant if_false = expression(tokens, 0, depth);
  return value.bits != 0 ? if_true : if_false;
}

}  // namespace

std::uint64_t read_constant(Tokens& tokens, bool* is_double) {
  const Constant value = expression(tokens, 0, 0);
  if (is_double != nullptr) *is_double = value.kind == Constant::Kind::f64;
  return value.bits;
}

int read_small_number(Tokens& tokens) {
  // Comparisons are left out, since a > ends a range of registers.
  const std::uint64_t value = expression(tokens, shift_precedence, 0).bits;
  if (value > 1U << 30) tokens.fail(fmt::format("{} is too large here", value));
  return static_cast<int>(value);
}

}  // namespace lw::emulator
