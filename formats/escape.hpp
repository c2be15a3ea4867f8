#pragma once

#include <string>
#include <string_view>

namespace lw::formats {

/// Text for an XML, SVG or HTML element or quoted attribute. What XML cannot carry becomes U+FFFD.
std::string escape_xml(std::string_view text);

/// One CSV cell, quoted if need be. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string escape_csv(std::string_view text);

/// One cell of a Markdown table.
std::string escape_markdown(std::string_view text);

}  // namespace lw::formats
