#pragma once

#include <lanewise/formats/results.hpp>

namespace lw::formats {

/// JSON in UTF-8 or UTF-16, within limits.hpp. Throws BadInput with a clause, such as "it nests too deeply".
Json parse_json(std::string_view bytes);

/// An `int` or a `std::uint64_t`. Throws BadInput where the library would cast a number that does not fit.
template <class Integer>
Integer integer_of(const Json& json);

}  // namespace lw::formats
