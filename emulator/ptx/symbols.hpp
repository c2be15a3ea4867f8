// The C++ names behind PTX's symbols.
#pragma once

#include <string>

namespace lw::emulator {

/// The symbol itself, unless it is a mangled name.
std::string demangled(const std::string& symbol);
/// A variable's name without its scope or mangling.
std::string plain_name(const std::string& symbol);

}  // namespace lw::emulator
