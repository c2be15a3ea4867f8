// Text in which each element, or each row, comes with its own indices, and so may come in any order.
#pragma once

#include <optional>

#include <lanewise/arrays/array.hpp>

namespace lw::arrays::detail {

/// Reads "D[3][5] = 1.5", "idx (3, 5) d: 1.5", "row=3 col=5 1.5", "d[29]: 1.5", "row 3: 1.5 2.5", and a table with the
/// columns row, col and a value. Indices start at 0, or at 1. Gives nothing if the text is not so. Throws BadInput if
/// an element is missing, or has two values.
std::optional<Array> parse_indexed(std::string_view text, ExpectedShape::Side side);

/// Throws BadInput if many lines print a result beside its reference, since without indices either might be taken.
void refuse_both_sides(std::string_view text);

}  // namespace lw::arrays::detail
