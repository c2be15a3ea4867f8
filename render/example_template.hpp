#pragma once

#include <map>
#include <string>
#include <string_view>

namespace lw::render::detail {

/// Replaces each `$name`. A name that has a line to itself indents its value alike, or takes the line with it if empty.
std::string fill(std::string_view pattern, const std::map<std::string, std::string>& values);

}  // namespace lw::render::detail
