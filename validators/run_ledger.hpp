// What a live check and its replay must note alike about each run.
#pragma once

#include <cstdint>
#include <span>

#include <lanewise/validators/plan.hpp>

namespace lw::validators {

void count_run(formats::Check& check, const Harness& harness, const Run& run);

/// Says in which run a failure came.
void locate(formats::Failure& failure, const Harness& harness, const Run& run);

/// Inputs count too: most are packed through the layouts, so a changed layout could otherwise cancel itself.
std::uint64_t digest_trials(std::uint64_t so_far, const Setup& setup, std::span<const Word> trials,
                            std::span<const Word> outputs);

}  // namespace lw::validators
