// How `--arg` is spelt, for the help and for errors.
#pragma once

#include <string>

namespace lw::validators::kernel_check {

inline constexpr const char* buffer_syntax = "NAME=TYPE:ROWSxCOLS[:col][:ld=N][:zero][@FILE]";
/// What a buffer adds to be passed as a tensor map.
inline constexpr const char* map_syntax = ":box=RxC[:swizzle=N][:nan]";
inline constexpr const char* scalar_syntax = "[NAME=]TYPE:VALUE";
inline constexpr const char* struct_syntax = "{FIELD;FIELD}";

/// All of it, in two sentences without the last full stop.
inline std::string argument_syntax() {
  return std::string("A buffer is ") + buffer_syntax + ", and with " + map_syntax +
         " a CUtensorMap of it. A scalar is " + scalar_syntax + ", and a struct " + struct_syntax;
}

}  // namespace lw::validators::kernel_check
