// `doctor`: what this machine has, and how to get what it lacks.
#pragma once

#include <string>
#include <vector>

#include <lanewise/output/result.hpp>

namespace lw::inspect {

/// One thing that lanewise uses on a machine.
struct MachinePart {
  std::string name;
  std::string needed_for;
  bool found = false;
  std::string detail;  ///< What was found, or else how to get it.
};

using DoctorReport = std::vector<MachinePart>;

std::string to_text(const DoctorReport& report, bool colour);
support::Json to_result(const DoctorReport& report);

/// Looks for the driver, GPUs, CUDA's libraries and tools, Python and the cache, as the other commands would.
DoctorReport examine_machine();

}  // namespace lw::inspect
