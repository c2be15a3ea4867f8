// Lists of GEMM shapes.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include <lanewise/formats/integers.hpp>
#include <lanewise/ptx_atoms/form.cuh>

namespace lw::formats {

/// A table with columns named m, n and k, in any order and among any others, or three bare numbers a line. Commas,
/// semicolons, tabs, bars or spaces separate cells, and `#` starts a comment. `origin` names the text in BadInput.
std::vector<Shape> parse_shapes(std::string_view text, std::string_view origin);
std::vector<Shape> read_shapes(const std::filesystem::path& path);

}  // namespace lw::formats
