#include <lanewise/debug/check/host_code.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <set>
#include <string>

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::debug::detail {
namespace {

using Range = HostCode::Range;
constexpr int most_steps = 20'000;
constexpr int deepest_expression = 200;
constexpr int unary_precedence = 11;
/// Doubles hold every integer up to this.
constexpr double largest_value = 0x1p53;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0; }

std::size_t token_length(std::string_view rest) {
  std::size_t end = 1;
  if (is_one_of(rest[0], '"', '\'')) {
    while (end < rest.size() && rest[end] != rest[0] && rest[end] != '\n') end += rest[end] == '\\' ? 2 : 1;
    return std::min(end + 1, rest.size());
  }
  if (in_word(rest[0])) {
    while (end < rest.size() && (in_word(rest[end]) || (is_digit(rest[0]) && is_one_of(rest[end], '.', '\'')))) ++end;
    return end;
  }
  for (const std::string_view op : {"<<<", ">>>", "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
                                    "::",  "->",  "++",  "--",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="}) {
    if (rest[0] == op[0] && rest.starts_with(op)) return op.size();
  }
  return 1;
}

int precedence(std::string_view op) {
  if (is_one_of(op, "*", "/", "%")) return 10;
  if (is_one_of(op, "+", "-")) return 9;
  if (is_one_of(op, "<<", ">>")) return 8;
  if (is_one_of(op, "<", ">", "<=", ">=")) return 7;
  if (is_one_of(op, "==", "!=")) return 6;
  return op == "&" ? 5 : op == "^" ? 4 : op == "|" ? 3 : op == "&&" ? 2 : op == "||" ? 1 : 0;
}

/// The size of a type that is named by one word, or 0.
int bytes_of(std::string_view type) {
  if (is_one_of(type, "char", "bool", "int8_t", "uint8_t", "__nv_fp8_e4m3", "__nv_fp8_e5m2")) return 1;
  if (is_one_of(type, "short", "int16_t", "uint16_t", "half", "__half", "nv_bfloat16", "__nv_bfloat16")) return 2;
  if (is_one_of(type, "int", "unsigned", "uint", "int32_t", "uint32_t", "float", "half2", "__half2")) return 4;
  if (is_one_of(type, "long", "size_t", "int64_t", "uint64_t", "double", "float2", "int2", "uint2")) return 8;
  return is_one_of(type, "float4", "int4", "uint4", "double2") ? 16 : 0;
}

struct Unknown {};

HostValue number(double value, bool is_real = false) {
  if (!(std::abs(value) <= largest_value)) throw Unknown{};
  return {{is_real ? value : std::trunc(value), 1, 1}, is_real};
}
HostValue truth(bool holds) { return number(holds ? 1 : 0); }

HostValue converted(const HostValue& value, std::string_view type) {
  if (is_one_of(type, "float", "double")) return number(value.sides[0], true);
  return bytes_of(type) != 0 || type == "dim3" ? HostValue{{std::trunc(value.sides[0]), value.sides[1], value.sides[2]}}
                                               : value;
}

HostValue apply_to_integers(std::string_view op, std::int64_t x, std::int64_t y) {
  if (is_one_of(op, "/", "%") ? y == 0 : is_one_of(op, "<<", ">>") && (y < 0 || y > 62)) throw Unknown{};
  if (op == "<<") return number(std::ldexp(x, static_cast<int>(y)));
  return number(static_cast<double>(op == "/"    ? x / y
                                    : op == "%"  ? x % y
                                    : op == ">>" ? x >> y
                                    : op == "&"  ? x & y
                                    : op == "^"  ? x ^ y
                                                 : x | y));
}

HostValue apply(std::string_view op, const HostValue& left, const HostValue& right) {
  const double x = left.sides[0];
  const double y = right.sides[0];
  const bool is_real = left.is_real || right.is_real;
  if (is_one_of(op, "+", "-", "*")) return number(op == "+" ? x + y : op == "-" ? x - y : x * y, is_real);
  if (op == "/" && is_real) return number(x / y, true);
  if (is_one_of(op, "<", ">=")) return truth((x < y) == (op == "<"));
  if (is_one_of(op, ">", "<=")) return truth((x > y) == (op == ">"));
  if (is_one_of(op, "==", "!=")) return truth((x == y) == (op == "=="));
  if (is_one_of(op, "&&", "||")) return truth(op == "&&" ? x != 0 && y != 0 : x != 0 || y != 0);
  return apply_to_integers(op, static_cast<std::int64_t>(x), static_cast<std::int64_t>(y));
}

HostValue literal(std::string_view token) {
  std::string text(token);
  std::erase(text, '\'');
  if (!text.starts_with("0x") && !text.starts_with("0X") && text.find_first_of(".eE") != std::string_view::npos)
    return number(std::strtod(text.c_str(), nullptr), true);
  const bool binary = text.starts_with("0b");
  return number(static_cast<double>(std::strtoull(text.c_str() + (binary ? 2 : 0), nullptr, binary ? 2 : 0)));
}

/// Throws Unknown.
class Evaluation {
 public:
  Evaluation(const HostCode& code, HostBindings bindings) : code_(code), bindings_(std::move(bindings)) {}

  HostValue whole(Range range) {
    const HostValue value = expression(range, 0);
    if (range.begin != range.end) throw Unknown{};
    return value;
  }

  std::set<double> met;  ///< Every number along the way.

 private:
  bool accept(Range& rest, std::string_view token) const {
    const bool found = rest.begin < rest.end && code_[rest.begin] == token;
    rest.begin += found ? 1 : 0;
    return found;
  }

  /// A precedence of 0 takes `?:` too.
  HostValue expression(Range& rest, int least) {
    if (++steps_ > most_steps || ++depth_ > deepest_expression || rest.begin >= rest.end) throw Unknown{};
    HostValue value = primary(rest);
    met.insert(value.sides[0]);
    while (rest.begin < rest.end && precedence(code_[rest.begin]) >= std::max(1, least)) {
      const std::string_view op = code_[rest.begin++];
      value = apply(op, value, expression(rest, precedence(op) + 1));
      met.insert(value.sides[0]);
    }
    if (least == 0 && accept(rest, "?")) {
      const HostValue if_true = expression(rest, 0);
      if (!accept(rest, ":")) throw Unknown{};
      const HostValue if_false = expression(rest, 0);
      value = value.sides[0] != 0 ? if_true : if_false;
    }
    --depth_;
    return value;
  }

  /// The word that decides the type that lies between two brackets, or nothing if that is no type.
  std::string_view type_between(std::size_t open, std::size_t close) {
    std::string_view type;
    for (std::size_t at = open + 1; at < close; ++at) {
      const std::string_view word = unaliased(at);
      if (is_one_of(word, "const", "std", "::", "signed")) continue;
      if (bytes_of(word) == 0) return {};
      if (type.empty() || word != "int") type = word;
    }
    return type;
  }

  [[nodiscard]] std::string_view unaliased(std::size_t name) const {
    for (std::size_t at = name; code_.is_name(name) && at-- > 0;) {
      if (code_[at] != code_[name]) continue;
      if (code_[at - 1] == "using" && code_[at + 3] == ";") return code_[at + 2];
      if (code_[at - 2] == "typedef") return code_[at - 1];
    }
    return code_[name];
  }

  HostValue list(std::size_t open) {
    const std::vector<Range> items = code_.items(open);
    if (items.size() == 1) return whole(items[0]);
    if (items.size() > 3) throw Unknown{};
    HostValue value;
    for (std::size_t axis = 0; axis < items.size(); ++axis) value.sides[axis] = std::trunc(whole(items[axis]).sides[0]);
    return value;
  }

  HostValue primary(Range& rest) {
    const std::size_t at = rest.begin++;
    const std::string_view token = code_[at];
    if (is_digit(token[0])) return literal(token);
    if (is_one_of(token, "true", "false")) return truth(token == "true");
    if (is_one_of(token, "+", "-")) return apply(token, number(0), expression(rest, unary_precedence));
    if (token == "~") return apply("-", number(-1), expression(rest, unary_precedence));
    if (token == "!") return apply("==", number(0), expression(rest, unary_precedence));
    if (is_one_of(token, "(", "{")) {
      rest.begin = code_.partner(at) + 1;
      const std::string_view type = type_between(at, code_.partner(at));
      return type.empty() ? list(at) : converted(expression(rest, unary_precedence), type);
    }
    rest.begin = token == "::" ? at + 1 : at;
    return named(rest);
  }

  HostValue named(Range& rest) {
    while (code_[rest.begin + 1] == "::") rest.begin += 2;
    const std::size_t name = rest.begin++;
    if (!code_.is_name(name)) throw Unknown{};
    const std::size_t open = code_.past_template(rest.begin);
    if (open < rest.end && is_one_of(code_[open], "(", "{")) {
      rest.begin = code_.partner(open) + 1;
      return call(name, open);
    }
    const HostValue value = variable(name);
    if (!accept(rest, ".")) return value;
    return number(value.sides[axis_at(rest.begin++)]);
  }

  [[nodiscard]] std::size_t axis_at(std::size_t at) const {
    if (!is_one_of(code_[at], "x", "y", "z")) throw Unknown{};
    return code_[at][0] - 'x';
  }

  HostValue call(std::size_t name, std::size_t open) {
    const std::string_view function = code_[name];
    if (function == "sizeof") {
      const int bytes = bytes_of(type_between(open, code_.partner(open)));
      if (bytes == 0) throw Unknown{};
      return number(bytes);
    }
    if (function == "static_cast") return converted(list(open), type_between(name + 1, open - 1));
    if (function == "dim3" || bytes_of(function) != 0) return converted(list(open), function);
    std::vector<HostValue> arguments;
    for (const Range item : code_.items(open)) arguments.push_back(whole(item));
    if (const auto result = call_own(function, name, arguments)) return *result;
    if (arguments.empty()) throw Unknown{};
    const double x = arguments[0].sides[0];
    const double y = arguments.back().sides[0];
    if (is_one_of(function, "ceil", "ceilf")) return number(std::ceil(x), true);
    if (is_one_of(function, "floor", "floorf")) return number(std::floor(x), true);
    if (function == "ceil_div") return number(std::ceil(x / y));
    if (!is_one_of(function, "min", "max")) throw Unknown{};
    return (x < y) == (function == "min") ? arguments[0] : arguments.back();
  }

  /// A function of the user's whose body is one return statement.
  std::optional<HostValue> call_own(std::string_view function, std::size_t before,
                                    const std::vector<HostValue>& arguments) {
    for (std::size_t at = before; at-- > 0;) {
      if (code_[at] != function || code_[at + 1] != "(") continue;
      std::size_t body = code_.partner(at + 1) + 1;
      while (code_.is_name(body)) ++body;
      const std::vector<Range> parameters = code_.items(at + 1);
      if (code_[body] != "{" || parameters.size() != arguments.size()) continue;
      if (code_[body + 1] != "return") throw Unknown{};
      const HostBindings outer = bindings_;
      for (std::size_t i = 0; i < arguments.size(); ++i)
        bindings_[code_[parameters[i].end - 1]] = converted(arguments[i], code_[parameters[i].end - 2]);
      const HostValue result = whole(code_.expression_at(body + 2));
      bindings_ = outer;
      return converted(result, code_[at - 1]);
    }
    return std::nullopt;
  }

  HostValue variable(std::size_t name) {
    if (code_[name - 1] == "::" && code_.is_name(name - 2)) {
      for (std::size_t at = name - 2; at-- > 0;) {
        if (code_[at] == code_[name - 2] && code_[at + 1] == "{")
          return value_before(code_[name], code_.partner(at + 1));
      }
      throw Unknown{};
    }
    const auto bound = bindings_.find(code_[name]);
    return bound != bindings_.end() ? bound->second : value_before(code_[name], name);
  }

  [[nodiscard]] bool is_use(std::size_t at, std::string_view name) const {
    return code_[at] == name && !is_one_of(code_[at - 1], ".", "->", "::");
  }
  [[nodiscard]] bool is_declared(std::size_t at) const {
    return code_.is_name(at - 1) && !is_one_of(code_[at - 1], "return", "else", "case", "do");
  }
  [[nodiscard]] bool is_changed(std::size_t at) const {
    const std::string_view op = code_[at + (code_[at + 1] == "." ? 3 : 1)];
    return (op.ends_with('=') && precedence(op) == 0) || is_one_of(op, "++", "--") ||
           is_one_of(code_[at - 1], "++", "--") ||
           (code_[at - 1] == "&" && is_one_of(code_[at - 2], "(", ",", ")") && is_one_of(op, ",", ")")) ||
           (code_[at - 1] == ">>" && code_[at - 2] == "cin");
  }
  /// Whether a statement takes its value from the command line, and so leaves the default alone if there is none.
  [[nodiscard]] bool reads_arguments(std::size_t at) const {
    while (at < code_.size() && !is_one_of(code_[at], ";", "argv", "optarg")) ++at;
    return is_one_of(code_[at], "argv", "optarg");
  }

  /// Steps back over a block or a bracket that has ended, and over the head of such a block.
  [[nodiscard]] std::size_t skip_group(std::string_view name, std::size_t close) const {
    std::size_t start = code_.partner(close);
    std::size_t head = start;
    while (code_[close] == "}" && head > 0 && !is_one_of(code_[head - 1], ";", "{", "}", "("))
      head = std::min(head - 1, code_.partner(head - 1));
    // The names of these are still in reach.
    if (code_[close] == "}" && (is_one_of(code_[head], "namespace", "enum", "extern") && code_[start - 1] != ")"))
      return close;
    if (code_[close + 1] != ";" && code_[close + 1] != ",") start = head;
    for (std::size_t at = start; at < close; ++at) {
      if (!is_use(at, name)) continue;
      if (is_declared(at)) break;
      // A kernel's arguments are passed by address to cudaLaunchKernel.
      if (is_changed(at) && !reads_arguments(at) && !(code_[at - 1] == "&" && code_[code_.partner(close) - 1] == "="))
        throw Unknown{};
    }
    return start;
  }

  HostValue value_before(std::string_view name, std::size_t at) {
    if (++steps_ > most_steps) throw Unknown{};
    while (at-- > 0) {
      if (code_[at] == "{" && code_[at - 1] == ")" && code_.partner(at) >= at) {
        if (const auto value = from_head(name, code_.partner(at - 1))) return *value;
      } else if (is_one_of(code_[at], ")", "}", "]")) {
        at = skip_group(name, at);
      } else if (is_use(at, name)) {
        if (const auto value = set_at(at)) return *value;
      }
    }
    throw Unknown{};
  }

  /// Whether a name is one of a list that follows `dim3`.
  [[nodiscard]] bool starts_as_dim3(std::size_t at) const {
    if (!is_one_of(code_[at - 1], "dim3", ",")) return false;
    for (--at; at < code_.size() && !is_one_of(code_[at], ";", "dim3") && code_.partner(at) <= at; --at)
      at = code_.partner(at);
    return code_[at] == "dim3" && code_.is_name(at + 1);
  }

  /// What a use of a variable gives it, if anything.
  std::optional<HostValue> set_at(std::size_t at) {
    const bool declared = is_declared(at);
    if ((declared || code_[at - 1] == ",") && is_one_of(code_[at + 1], "(", "{"))
      return converted(list(at + 1), code_[at - 1]);
    if (is_one_of(code_[at + 1], ",", ";") && starts_as_dim3(at)) return HostValue{};
    if (!declared && !is_changed(at)) return std::nullopt;
    if (is_one_of(code_[at - 1], ")", "else")) {
      if (reads_arguments(at)) return std::nullopt;
      throw Unknown{};
    }
    const bool member = code_[at + 1] == ".";
    const std::size_t op = at + (member ? 3 : 1);
    if (!code_[op].ends_with('=') || precedence(code_[op]) != 0) throw Unknown{};
    const HostValue given = whole(code_.expression_at(op + 1));
    if (code_[op] == "=" && !member) return converted(given, code_[at - 1]);
    HostValue value = value_before(code_[at], at);
    double& side = value.sides[member ? axis_at(at + 2) : 0];
    const std::string_view arithmetic = code_[op].substr(0, code_[op].size() - 1);
    side = number((arithmetic.empty() ? given : apply(arithmetic, number(side, value.is_real), given)).sides[0],
                  value.is_real)
               .sides[0];
    return value;
  }

  /// A variable that the head of an enclosing loop or function declares has its first value.
  std::optional<HostValue> from_head(std::string_view name, std::size_t open) {
    const std::vector<Range> items = code_.items(open);
    for (std::size_t i = 0; i < items.size(); ++i) {
      for (std::size_t at = items[i].begin; at < items[i].end; ++at) {
        if (code_[at] != name || !(is_declared(at) || (code_[at - 1] == "&" && bytes_of(code_[at - 2]) != 0))) continue;
        if (code_[open - 1] == "for") return set_at(at);
        return passed_to(open - 1, i, at);
      }
    }
    return std::nullopt;
  }

  HostValue passed_to(std::size_t function, std::size_t index, std::size_t parameter) {
    for (std::size_t at = 0; code_.is_name(function) && at < code_.size(); ++at) {
      if (code_[at] != code_[function] || is_declared(at)) continue;
      const std::size_t open = code_.past_template(at + 1);
      if (code_[open] != "(") continue;
      const std::vector<Range> arguments = code_.items(open);
      if (index >= arguments.size()) break;
      return converted(whole(arguments[index]), code_[parameter - 1]);
    }
    if (code_[parameter + 1] != "=") throw Unknown{};
    return whole(code_.expression_at(parameter + 2));
  }

  const HostCode& code_;
  HostBindings bindings_;
  int steps_ = 0;
  int depth_ = 0;
};

}  // namespace

HostCode::HostCode(std::string_view text) {
  std::vector<std::size_t> open;
  while (!text.empty()) {
    const bool space = static_cast<unsigned char>(text[0]) <= ' ';
    const std::string_view token = text.substr(0, space ? 1 : token_length(text));
    text.remove_prefix(token.size());
    if (space) continue;
    const std::size_t at = size();
    tokens_.push_back(token);
    partners_.push_back(at);
    if (is_one_of(token, "(", "[", "{", "<<<")) open.push_back(at);
    if (open.empty() || !(tokens_[open.back()] == "<<<" ? token == ">>>" : is_one_of(token, ")", "]", "}"))) continue;
    std::swap(partners_[open.back()], partners_[at]);
    open.pop_back();
  }
}

bool HostCode::is_name(std::size_t at) const {
  return at < size() && in_word(tokens_[at][0]) && !is_digit(tokens_[at][0]);
}

std::size_t HostCode::past_template(std::size_t at) const {
  if ((*this)[at] != "<") return at;
  int depth = 0;
  for (std::size_t next = at; next < size() && !is_one_of(tokens_[next], ";", ")", "{", "?", "&&", "<<<", ">>>");
       next = std::max(next, partner(next)) + 1) {
    depth += tokens_[next] == "<"                  ? 1
             : is_one_of(tokens_[next], ">", ">>") ? -static_cast<int>(tokens_[next].size())
                                                   : 0;
    if (depth <= 0) return next + 1;
  }
  return at;
}

HostCode::Range HostCode::expression_at(std::size_t at) const {
  std::size_t end = at;
  while (end < size() && !is_one_of(tokens_[end], ",", ";") && partner(end) >= end)
    end = is_name(end) ? past_template(end + 1) : partner(end) + 1;
  return {at, end};
}

std::vector<HostCode::Range> HostCode::items(std::size_t open, std::size_t close) const {
  std::vector<Range> found;
  for (std::size_t at = open + 1; at < close; at = found.back().end + 1)
    found.push_back({at, std::min(expression_at(at).end, close)});
  return found;
}

bool HostCode::depends_on(Range range, const HostBindings& bindings, double number) const {
  Evaluation evaluation(*this, bindings);
  try {
    evaluation.whole(range);
  } catch (const Unknown&) {
    return false;
  }
  return evaluation.met.contains(number);
}

std::optional<HostValue> HostCode::evaluate(Range range, const HostBindings& bindings) const {
  try {
    return Evaluation(*this, bindings).whole(range);
  } catch (const Unknown&) {
    return std::nullopt;
  }
}

}  // namespace lw::debug::detail
