// A validation for a terminal, and as JUnit XML.
#pragma once

#include <string>

#include <lanewise/validators/result/validation.hpp>

namespace lw::validators {

/// Where the results came from, a table of them, the failures in full, and a closing count. Many forms fold into a
/// row for each family and input type.
std::string validation_text(const Validation& validation, bool colour);

}  // namespace lw::validators
