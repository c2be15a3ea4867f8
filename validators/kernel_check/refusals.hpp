// What ptxas refuses, as findings.
#pragma once

#include <lanewise/formats/findings.hpp>
#include <lanewise/validators/kernel_check/build.hpp>

namespace lw::validators::kernel_check {

/// `program` is empty if the emulator could not read it either.
std::vector<formats::Finding> refusals_in(const Build& built, const emulator::Program& program,
                                          const std::string& file);

}  // namespace lw::validators::kernel_check
