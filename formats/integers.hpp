#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace lw::formats {

/// A whole number, in decimal or after 0x. Throws BadInput that names `what`, such as "--start".
std::uint64_t parse_unsigned(std::string_view text, std::string_view what);

/// `count` whole numbers below 2^24, or any number of them if `count` is 0, with `separator` between them.
std::vector<int> parse_integers(std::string_view text, char separator, std::size_t count, std::string_view what);

/// `count` whole numbers joined by x, such as "128x256x64". `what` names the text in BadInput.
std::vector<int> parse_extents(std::string_view text, int count, std::string_view what);

/// Decimal digits alone.
std::optional<int> whole_number(std::string_view text);

}  // namespace lw::formats
