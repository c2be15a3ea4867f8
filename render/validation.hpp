#pragma once

#include <string>

#include <lanewise/formats/validation.hpp>

namespace lw::render {

/// Where the results came from, a table of them, the failures in full, and a closing count. Many forms fold into a
/// row for each family and input type.
std::string validation_text(const formats::Validation& validation, bool colour);

}  // namespace lw::render
