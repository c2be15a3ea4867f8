// What the names of buffers mean.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include <lanewise/emulator/buffer.hpp>

namespace lw::validators::kernel_check {

/// Buffers of these names declare D = A x B + C, of which C may be left out.
inline constexpr std::string_view name_of_a = "A";
inline constexpr std::string_view name_of_b = "B";
inline constexpr std::string_view name_of_c = "C";
inline constexpr std::string_view name_of_d = "D";

bool declares_product(std::span<const emulator::Buffer> buffers);

/// -1 if there is none.
int buffer_named(std::span<const emulator::Buffer> buffers, std::string_view name);

/// As a finding names it.
std::string operand_name(const emulator::Buffer& buffer);

}  // namespace lw::validators::kernel_check
