#pragma once

#include <string>
#include <lanewise/formats/results.hpp>

namespace lw::render {

/// The GPU and the rival that a result of `gemm` names, and a blank line.
std::string gemm_heading(const formats::Json& result);

}  // namespace lw::render
