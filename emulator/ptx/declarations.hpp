// PTX's declarations of variables.
#pragma once

#include <functional>
#include <optional>

#include <lanewise/emulator/ptx/program.hpp>
#include <lanewise/emulator/ptx/tokens.hpp>

namespace lw::emulator {

std::optional<Space> space_named(std::string_view name);

/// Reads what lies between a state space and a name, such as `.align 16 .b8`.
Variable read_attributes(Tokens& tokens, Space space);

/// Reads a name, its dimensions and its initial value. `resolve` gives the address of a name in that value.
Variable read_variable(Tokens& tokens, Variable attributes, const std::function<Arg(std::string_view)>& resolve);

}  // namespace lw::emulator
