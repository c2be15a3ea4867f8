#pragma once

#include <string>

#include <lanewise/formats/results.hpp>

namespace lw::render {

/// A campaign's totals, and each problem that failed, or was the first skipped for its reason, with the command that
/// repeats it.
std::string gemm_fuzz_text(const formats::Json& result, bool colour);

}  // namespace lw::render
