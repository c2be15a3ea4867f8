// Running a user's whole program, or one of its launchers, on the emulated GPU.
#pragma once

#include <lanewise/debug/check/report.hpp>
#include <lanewise/debug/program/request.hpp>

namespace lw::debug {

/// The report has one of its own for each distinct launch. Throws BadInput, or Unavailable for a missing tool.
KernelReport check_program(const ProgramRequest& request);

}  // namespace lw::debug
