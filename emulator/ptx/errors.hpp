#pragma once

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::emulator {

/// Text that the emulator cannot parse. If ptxas takes it, the gap is the emulator's.
struct UnreadablePtx : BadInput {
  using BadInput::BadInput;
};

}  // namespace lw::emulator
