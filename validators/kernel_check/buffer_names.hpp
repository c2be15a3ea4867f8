// What the names of buffers mean.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <lanewise/emulator/emulator.hpp>

namespace lw::validators::kernel_check {

/// The buffers of D = A x B + C.
struct Operands {
  int a = -1;
  int b = -1;
  int c = -1;  ///< -1 if there is none, and `d` if the output is updated in place.
  int d = -1;
};

/// Buffers named A, B, C and D, in either case, declare a product. Without D the output is C. Without C, `has_beta`
/// means that D is updated in place.
std::optional<Operands> declared_product(const emulator::Run& run, bool has_beta);

/// -1 if there is none.
int buffer_named(std::span<const emulator::Buffer> buffers, std::string_view name);

std::string lower_case(std::string_view name);

/// As a finding names it.
inline std::string operand_name(const emulator::Buffer& buffer) { return lower_case(buffer.name); }

}  // namespace lw::validators::kernel_check
