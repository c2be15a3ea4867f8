// Files that hold arrays by name.
#pragma once

#include <lanewise/arrays/array.hpp>

namespace lw::arrays {

bool is_zip(std::string_view bytes);
bool is_safetensors(std::string_view bytes);

/// The array called `name`, or with no name the only one. They throw BadInput, which lists the names.
Array parse_npz(std::string_view bytes, const std::string& name);
Array parse_safetensors(std::string_view bytes, const std::string& name);

}  // namespace lw::arrays
