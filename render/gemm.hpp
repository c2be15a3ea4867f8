#pragma once

#include <string>

#include <lanewise/formats/results.hpp>
#include <lanewise/render/gemm_fuzz.hpp>

namespace lw::render {

/// A result of `gemm`, for a terminal: the rates, the kernels, and any failures.
std::string gemm_text(const formats::Json& result, bool colour = false);

}  // namespace lw::render
