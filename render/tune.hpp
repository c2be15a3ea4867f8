#pragma once

#include <string>

#include <lanewise/formats/results.hpp>

namespace lw::render {

/// The result of `tune`: each problem's kernels, fastest first.
std::string tune_text(const formats::Json& result, bool colour);

}  // namespace lw::render
