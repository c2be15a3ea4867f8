#pragma once

#include <lanewise/formats/array.hpp>
#include <lanewise/formats/json_text.hpp>

namespace lw::formats {

/// JSON has no infinity or NaN, so those are the strings "inf", "-inf" and "nan".
Json number_json(double value);

/// Nested lists of such numbers.
Json array_json(const Array& array);

}  // namespace lw::formats
