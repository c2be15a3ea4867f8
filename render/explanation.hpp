// How one element of D came about.
#pragma once

#include <string>

#include <lanewise/formats/array_json.hpp>
#include <lanewise/formats/results.hpp>
#include <lanewise/reference/trace.hpp>
#include <lanewise/render/model_summary.hpp>

namespace lw::render {

using formats::array_json;

/// Each step's terms, alignment and dropped bits, then the result beside the exactly rounded one.
std::string explanation_text(const Form& form, const reference::Numerics& numerics, Coord element,
                             const reference::Trace& trace);
formats::Json explanation_json(const Form& form, Coord element, const reference::Trace& trace);

}  // namespace lw::render
