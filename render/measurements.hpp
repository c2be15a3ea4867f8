#pragma once

#include <vector>

#include <lanewise/formats/measurements.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {

/// A row for each measurement.
Table measurement_table(const std::vector<formats::Subject>& subjects);

}  // namespace lw::render
