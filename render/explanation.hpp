// What `eval` shows: the model that it used, D, and how one element came about.
#pragma once

#include <string>

#include <lanewise/formats/array.hpp>
#include <lanewise/formats/results.hpp>
#include <lanewise/reference/trace.hpp>

namespace lw::render {

/// The architecture, its accumulation in words, and what that rests on, as a sentence.
std::string numerics_text(const Form& form, Arch arch);
formats::Json numerics_json(const Form& form, Arch arch);

/// Nested lists. JSON has no infinity or NaN, so those are the strings "inf", "-inf" and "nan".
formats::Json array_json(const formats::Array& array);

/// Each step's terms, alignment and dropped bits, then the result beside the exactly rounded one.
std::string explanation_text(const Form& form, const reference::Numerics& numerics, Coord element,
                             const reference::Trace& trace);
formats::Json explanation_json(const Form& form, Coord element, const reference::Trace& trace);

}  // namespace lw::render
