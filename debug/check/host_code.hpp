// Works out the constants of a user's host code, without running it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace lw::debug::detail {

/// A number, or the three of a dim3.
struct HostValue {
  std::array<double, 3> sides{1, 1, 1};
  bool is_real = false;
};

/// Names that are to have other values than the code gives them.
using HostBindings = std::map<std::string_view, HostValue>;

/// Preprocessed C++, as tokens. It must outlive this.
class HostCode {
 public:
  /// The tokens from `begin` to just before `end`.
  struct Range {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  explicit HostCode(std::string_view text);

  [[nodiscard]] std::size_t size() const { return tokens_.size(); }
  /// Empty beyond either end.
  [[nodiscard]] std::string_view operator[](std::size_t at) const { return at < size() ? tokens_[at] : ""; }
  [[nodiscard]] bool is_name(std::size_t at) const;
  /// The other bracket of a pair, counting `<<<` and `>>>`. Any other token is its own partner.
  [[nodiscard]] std::size_t partner(std::size_t at) const { return at < size() ? partners_[at] : at; }
  /// The token after the template arguments that start at `at`, or `at` if none do.
  [[nodiscard]] std::size_t past_template(std::size_t at) const;
  /// What commas separate between two brackets.
  [[nodiscard]] std::vector<Range> items(std::size_t open, std::size_t close) const;
  [[nodiscard]] std::vector<Range> items(std::size_t open) const { return items(open, partner(open)); }
  /// The expression that starts at `at`.
  [[nodiscard]] Range expression_at(std::size_t at) const;

  /// Follows variables, dim3s, casts, functions of one expression, and a function's parameters to its first call. Unset
  /// for whatever takes more than that, such as a variable that a loop or a condition changes.
  [[nodiscard]] std::optional<HostValue> evaluate(Range range, const HostBindings& bindings = {}) const;
  /// Whether evaluating comes upon a certain number.
  [[nodiscard]] bool depends_on(Range range, const HostBindings& bindings, double number) const;

 private:
  std::vector<std::string_view> tokens_;
  std::vector<std::size_t> partners_;
};

}  // namespace lw::debug::detail
