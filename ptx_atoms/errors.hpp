#pragma once

#include <stdexcept>

namespace lw {

/// The caller's input is wrong. The message names the cause and the fix. The command line exits with 2.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// This machine cannot do it: no GPU, a missing tool, an unsupported instruction. The command line exits with 3.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace lw
