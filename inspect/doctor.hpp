// `doctor`: what this machine has, and how to get what it lacks.
#pragma once

#include <string>
#include <vector>

#include <lanewise/output/result.hpp>

namespace lw::inspect {

/// One thing that lanewise uses on a machine.
struct SurveyedPart {
  std::string name;
  std::string needed_for;
  bool found = false;
  std::string detail;  ///< What was found, or else how to get it.
};

using Survey = std::vector<SurveyedPart>;

std::string to_text(const Survey& survey, bool colour);
support::Json survey_json(const Survey& survey);

/// Looks for the driver, GPUs, CUDA's libraries and tools, Python and the cache, as the other commands would.
Survey survey_machine();

}  // namespace lw::inspect
