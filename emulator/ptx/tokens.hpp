#pragma once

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

  [[noreturn]] void fail(const std::string& what) const;

  std::size_t position = 0;

 private:
  struct Token {
    std::string_view text;
    int line = 0;
  };

  std::vector<Token> tokens_;
};

}  // namespace lw::emulator
