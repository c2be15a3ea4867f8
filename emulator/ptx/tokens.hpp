#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lw::emulator {

/// A cursor over PTX text, without its comments. Each `.qualifier` is a token of its own.
class Tokens {
 public:
  explicit Tokens(std::string_view text);

  [[nodiscard]] bool done() const { return position + 1 >= tokens_.size(); }
  /// Empty at the end.
  [[nodiscard]] std::string_view peek(std::size_t ahead = 0) const;
  [[nodiscard]] int line() const { return tokens_[position].line; }
  [[nodiscard]] bool at_number() const;
  [[nodiscard]] bool at_name() const;

  std::string_view take();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  void skip_line();
  void skip_past(std::string_view text);
  /// From an opening brace to just after its partner.
  void skip_braces();

  /// A constant expression. A floating-point literal gives its bits, and sets `is_double` unless it is written 0f.
  std::uint64_t constant(bool* is_double = nullptr, int least_precedence = 1);
  int small_number();

  [[noreturn]] void fail(const std::string& what) const;

  std::size_t position = 0;

 private:
  struct Token {
    std::string_view text;
    int line = 0;
  };
  std::uint64_t primary(bool* is_double);
  std::uint64_t literal(bool* is_double);

  std::vector<Token> tokens_;
  int depth_ = 0;
};

}  // namespace lw::emulator
