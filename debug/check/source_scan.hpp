// As much of C++'s syntax as it takes to find things in a user's source.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace lw::debug::detail {

/// Lines keep their numbers.
std::string without_comments(std::string_view text);

/// For each later line of an asm statement, its first.
std::map<int, int> asm_first_lines(std::string_view source);

/// The items of a list, from just after its opening bracket to its closing one.
std::vector<std::string_view> items_of(std::string_view text);

std::vector<std::string_view> words_in(std::string_view text);

/// What follows each use of `word` in `source`, without leading spaces.
std::vector<std::string_view> after_each(std::string_view source, std::string_view word);

/// What the preprocessor wrote, without its directives and without the system's and the toolkit's headers.
std::string without_libraries(std::string_view preprocessed);

}  // namespace lw::debug::detail
