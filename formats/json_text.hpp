#pragma once

#include <lanewise/formats/results.hpp>

namespace lw::formats {

/// JSON in UTF-8 or UTF-16, within limits.hpp. Throws BadInput with a clause, such as "it nests too deeply".
Json parse_json(std::string_view bytes);

}  // namespace lw::formats
