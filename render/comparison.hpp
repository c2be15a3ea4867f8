#pragma once

#include <lanewise/formats/comparison.hpp>
#include <lanewise/render/measurements.hpp>
#include <lanewise/render/origin.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {

/// Every change.
Table comparison_table(const formats::Changes& comparison);

/// `before` and `after` are the results that were compared. What only one run has is counted, not listed.
std::string comparison_text(const formats::Changes& comparison, const formats::Json& before,
                            const formats::Json& after);

}  // namespace lw::render
