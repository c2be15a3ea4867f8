#pragma once

#include <string>

#include <lanewise/formats/results.hpp>
#include <lanewise/formats/survey.hpp>

namespace lw::render {

using formats::Survey;
using formats::SurveyedPart;

std::string to_text(const Survey& survey, bool colour);
formats::Json survey_json(const Survey& survey);

}  // namespace lw::render

/// So that calls find these by their arguments.
namespace lw::formats {
using render::survey_json;
using render::to_text;
}  // namespace lw::formats
