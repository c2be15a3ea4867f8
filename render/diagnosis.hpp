// The answer of `diagnose`, as text.
#pragma once

#include <span>
#include <string>

#include <lanewise/formats/findings.hpp>

namespace lw::render {

std::string diagnosis_text(std::span<const formats::Finding> findings, bool colour);

}  // namespace lw::render
