#pragma once

#include <string>

#include <lanewise/output/result.hpp>

namespace lw::microbench {

/// A `bench` result: a table for each group of probes, the reason for each missing figure, and a summary.
std::string probes_text(const support::Json& result, bool colour);

}  // namespace lw::microbench
