// A roofline's numbers, from saved results.
#pragma once

#include <lanewise/formats/results.hpp>

namespace lw::formats {

/// The highest rates that the probes reached: from DRAM, and for each type on random data.
void add_ceilings(const Json& probes, Json& roofline);

/// A point for each timed GEMM. Intensity counts each of A, B and D once, in its own type.
void add_points(const Json& gemms, Json& roofline);

}  // namespace lw::formats
