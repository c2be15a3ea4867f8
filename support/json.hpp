// Parsing and printing JSON, within limits.
#pragma once

#include <exception>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::support {

using Json = nlohmann::ordered_json;

/// Indented text with a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& json);

/// JSON in UTF-8 or UTF-16, within the limits of files.hpp. Throws BadInput with a clause, such as "it nests too
/// deeply".
Json parse_json(std::string_view bytes);

/// An `int` or a `std::uint64_t`. Throws BadInput where the library would cast a number that does not fit.
template <class Integer>
Integer integer_of(const Json& json);

}  // namespace lw::support

namespace lw::support::detail {

/// For a saved result that lacks a field, or has one of the wrong type.
[[noreturn]] inline void refuse_damaged(std::string_view name, const std::exception& cause) {
  throw BadInput(std::string(name) + " is damaged (" + cause.what() + "); save the result again with --out.");
}

}  // namespace lw::support::detail
