// What `eval` found, as text and as a result.
#pragma once

#include <string>

#include <lanewise/formats/eval_answer.hpp>

namespace lw::render {

using formats::EvalAnswer;

/// D's elements may be many, so both give them only if `with_d`.
formats::Json to_json(const EvalAnswer& answer, bool with_d);
std::string to_text(const EvalAnswer& answer, bool with_d);

}  // namespace lw::render

/// So that calls find these by their arguments.
namespace lw::formats {
using render::to_json;
using render::to_text;
}  // namespace lw::formats
