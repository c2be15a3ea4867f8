// A launch whose clusters are independent runs in parts, side by side.
#pragma once

#include <optional>

#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {

/// A launch's run, before its stores are put into its buffers.
struct Outcome {
  Run run;
  std::deque<StoredPage> stored;
  bool has_used_flags = false;
};

/// Nothing unless every part finishes with no error, and none touches what another stores. The launch must then run
/// in one piece, which is what finds and words its faults. The parts depend on the launch alone, never on the cores.
std::optional<Outcome> run_in_parts(const Program& program, const Launch& launch);

}  // namespace lw::emulator
