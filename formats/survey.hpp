// What `doctor` finds.
#pragma once

#include <string>
#include <vector>

namespace lw::formats {

/// One thing that lanewise uses on a machine.
struct SurveyedPart {
  std::string name;
  std::string needed_for;
  bool found = false;
  std::string detail;  ///< What was found, or else how to get it.
};

using Survey = std::vector<SurveyedPart>;

}  // namespace lw::formats
