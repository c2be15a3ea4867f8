// Device code's printf.
#pragma once

#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {

/// The C string at a generic address.
std::string read_string(Machine& m, u64 address, int lane);

/// Adds to the run's output. Returns how many arguments it took, as the device's printf does.
int print(Machine& m, u64 format_address, u64 arguments, int lane);

}  // namespace lw::emulator
