// How one element of D came about.
#pragma once

#include <string>

#include <lanewise/arrays/array.hpp>
#include <lanewise/inspect/forms/summary.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/reference/trace.hpp>

namespace lw::inspect {

/// Each step's terms, alignment and dropped bits, then the result beside the exactly rounded one.
std::string explanation_text(const Form& form, const reference::Numerics& numerics, Coord element,
                             const reference::Trace& trace);
support::Json explanation_json(const Form& form, Coord element, const reference::Trace& trace);

}  // namespace lw::inspect
