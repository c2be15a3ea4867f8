// As much of C++'s syntax as it takes to find things in a user's source.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lw::validators::kernel_check::detail {

/// Lines keep their numbers.
std::string without_comments(std::string_view text);

/// For each later line of an asm statement, its first.
std::map<int, int> asm_first_lines(std::string_view source);

/// The items of a list, from just after its opening bracket to its closing one.
std::vector<std::string_view> items_of(std::string_view text);

std::vector<std::string_view> words_in(std::string_view text);

/// What follows each use of `word` in `source`, without leading spaces.
std::vector<std::string_view> after_each(std::string_view source, std::string_view word);

/// Evaluates integer arithmetic on the source's own constants.
std::optional<int> evaluate(std::string_view source, std::string_view expression, int depth = 0);

}  // namespace lw::validators::kernel_check::detail
