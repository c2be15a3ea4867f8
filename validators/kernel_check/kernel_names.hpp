// Between a kernel's symbol and the name that its user knows.
#pragma once

#include <string>

namespace lw::validators::kernel_check {

/// "gemm", without its scope or template arguments.
std::string bare_name(const std::string& symbol);

/// "float const*, int)": what follows the opening bracket. Empty unless the symbol is mangled.
std::string parameter_list(const std::string& symbol);

/// "ns::gemm<16, float>", from its symbol.
std::string readable_name(const std::string& symbol);

/// The symbol of the one kernel that `wanted` names. Throws BadInput with the choices.
std::string choose_kernel(const std::string& ptx, const std::string& wanted);

}  // namespace lw::validators::kernel_check
