// Lists of GEMM shapes.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/form.cuh>
#include <lanewise/support/text.hpp>

namespace lw::arrays {

struct ShapeList {
  std::vector<Shape> shapes;
  std::vector<std::string> ignored_columns;  ///< Their titles.
};

/// A table with columns named m, n and k, in any order and among any others, or three bare numbers a line. Commas,
/// semicolons, tabs, bars or spaces separate cells. `#` starts a comment, which may hold the titles. `origin` names the
/// text in BadInput.
ShapeList parse_shapes(std::string_view text, std::string_view origin);
ShapeList read_shapes(const std::filesystem::path& path);

}  // namespace lw::arrays
