// All that one run shows, as a report.
#pragma once

#include <lanewise/formats/kernel_report.hpp>
#include <lanewise/validators/kernel_check/findings.hpp>

namespace lw::validators::kernel_check {

/// `others` come from other runs of the same kernel.
formats::KernelReport make_report(const emulator::Program& program, const emulator::Run& run, const std::string& file,
                         const Intent& intent, std::vector<Ranked> others);

}  // namespace lw::validators::kernel_check
