// Choosing among the probes of a result of `bench`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <lanewise/formats/results.hpp>

namespace lw::formats {

/// Whether a probe was measured, and its figures may be used.
bool has_figures(const Json& probe);

/// The median of its `rate`, or 0 if it has none that may be used.
double rate_of(const Json& probe);

/// Its label, less the last clause if that only gives the value of `parameter`, such as ", DRAM" for "source".
std::string label_without(const Json& probe, const char* parameter);

/// Of the probes of `group` that have these `parameters`, and this implementation if one is given. Null if there is
/// none.
const Json* fastest(const Json& probes, std::string_view group, const Json& parameters,
                    std::string_view implementation = {});

/// The multiplies that stand for all those that differ from them only in shape, sign or accumulator.
std::vector<const Json*> fastest_of_each_kind(const Json& probes);

struct Emulation {
  const Json* emulated;
  const Json* native;  ///< What would replace it.
};

/// The fastest dense mma of each type that has an emulated one.
std::vector<Emulation> emulations(const Json& probes);

}  // namespace lw::formats
