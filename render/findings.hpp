#pragma once

#include <span>
#include <string>

#include <lanewise/formats/findings.hpp>

namespace lw::render {

/// Each finding as a compiler would print it, with what was got drawn beside what was expected.
std::string findings_text(std::span<const formats::Finding> findings, bool colour);

}  // namespace lw::render
