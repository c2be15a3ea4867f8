#pragma once

#include <lanewise/formats/comparison.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {

/// Where a saved result's numbers came from, such as "the GPU NVIDIA H100 (driver 580, NVRTC 13.0)".
std::string origin_text(const formats::Json& result);

/// Every change.
Table comparison_table(const formats::Changes& comparison);

/// `before` and `after` are the results that were compared. What only one run has is counted, not listed.
std::string comparison_text(const formats::Changes& comparison, const formats::Json& before,
                            const formats::Json& after);

/// A row for each measurement.
Table measurement_table(const std::vector<formats::Subject>& subjects);

}  // namespace lw::render
