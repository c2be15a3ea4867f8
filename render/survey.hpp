#pragma once

#include <string>
#include <vector>

#include <lanewise/formats/results.hpp>

namespace lw::render {

/// One thing that lanewise uses on a machine.
struct SurveyedPart {
  std::string name;
  std::string needed_for;
  bool found = false;
  std::string detail;  ///< What was found, or else how to get it.
};

using Survey = std::vector<SurveyedPart>;

std::string to_text(const Survey& survey, bool colour);
formats::Json survey_json(const Survey& survey);

}  // namespace lw::render
