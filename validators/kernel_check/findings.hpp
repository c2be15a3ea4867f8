// From a run's faults to findings, with the root cause first.
#pragma once

#include <lanewise/formats/findings.hpp>
#include <lanewise/emulator/emulator.hpp>
#include <lanewise/validators/kernel_check/judge.hpp>

namespace lw::validators::kernel_check {

/// Findings of a lower rank come first.
struct Ranked {
  int rank = 0;
  formats::Finding finding;
};

void locate(formats::Finding& finding, const emulator::Location& place);

std::vector<Ranked> findings_of(const emulator::Program& program, const emulator::Run& run,
                                const std::vector<Verdict>& verdicts, const std::string& file);

}  // namespace lw::validators::kernel_check
