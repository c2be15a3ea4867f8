#pragma once

#include <string>

#include <lanewise/formats/results.hpp>

namespace lw::render {

/// A result of `gemm`, for a terminal: the rates, the kernels, and any failures.
std::string gemm_text(const formats::Json& result, bool colour = false);

/// A campaign's totals, and each problem that did not pass with the command that repeats it.
std::string gemm_fuzz_text(const formats::Json& result, bool colour);

}  // namespace lw::render
