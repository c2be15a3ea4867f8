#pragma once

#include <string>

#include <lanewise/microbench/result.hpp>

namespace lw::microbench {

/// A table for each group of probes, the reason for each missing figure, and a summary.
std::string probes_text(const BenchResult& result, bool colour);

}  // namespace lw::microbench
