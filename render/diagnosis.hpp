// The answer of `diagnose`, as text.
#pragma once

#include <string>

#include <lanewise/formats/diagnosis.hpp>

namespace lw::render {

std::string to_text(const formats::Diagnosis& diagnosis, bool colour);

}  // namespace lw::render
