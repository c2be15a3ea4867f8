// What the environment asks of lanewise.
#pragma once

#include <string>
#include <string_view>

namespace lw::runtime {

/// A variable's value; empty if it is not set.
std::string_view environment(const char* name);

/// $LANEWISE_PYTHON, else python3.
std::string chosen_python();

}  // namespace lw::runtime
