// A form's operands as users name them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/registers.cuh>

namespace lw::reference {

/// "A", "D", "metadata", "scale A".
std::string title(Operand operand);

/// Reads "a", "meta", "scale_b" and so on.
Operand parse_operand(std::string_view text);

/// Those that `form` can hold in registers.
std::vector<Operand> operands_of(const Form& form);

}  // namespace lw::reference
