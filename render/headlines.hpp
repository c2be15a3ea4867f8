#pragma once

#include <string>
#include <vector>

#include <lanewise/formats/results.hpp>

namespace lw::render {

/// What a result of validate, bench or gemm says, in sentences computed from its numbers.
std::vector<std::string> headlines(const formats::Json& result);

}  // namespace lw::render
