// The launch that a request asks for, with guesses for what it leaves out.
#pragma once

#include <lanewise/debug/check/arguments.hpp>
#include <lanewise/debug/check/build.hpp>

namespace lw::debug {

/// The first and the last cluster, the first's neighbours and the other corners, and then those that follow the first.
std::vector<std::uint32_t> sample_of(const emulator::Launch& launch, long long count);

/// Takes what the request leaves out from the kernel's attributes, and then from the source. `notes` gains the guesses.
KernelSetup prepare(const KernelRequest& request, const Build& built, const emulator::Program& program,
                    std::vector<std::string>& notes);

/// If `run` has errors that other plausible values for the guessed arguments do not give, replaces it, `setup`,
/// `launch` and the notes on them by those of the other values.
void guess_again(const KernelRequest& request, const Build& built, const emulator::Program& program, KernelSetup& setup,
                 emulator::Launch& launch, emulator::Run& run, std::vector<std::string>& notes);

}  // namespace lw::debug
