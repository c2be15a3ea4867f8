#pragma once

#include <string>

#include <lanewise/formats/results.hpp>

namespace lw::render {

/// A `bench` result: a table for each group of probes, the reason for each missing figure, and a summary.
std::string probes_text(const formats::Json& result, bool colour);

}  // namespace lw::render
