#include <lanewise/render/document.hpp>

#include <fmt/core.h>
#include <array>

namespace lw::render {

Colour palette(int hue, int tint) {
  // From Paul Tol's "light" qualitative scheme.
  constexpr std::array hues{0x77aadd, 0xee8866, 0xeedd88, 0xffaabb, 0x99ddff, 0x44bb99, 0xbbcc33, 0xbbbbbb};
  const int rgb = hues.at(hue % hues.size());
  const auto channel = [&](int shift) { return 255 - (255 - (rgb >> shift & 255)) * (5 - tint % 4) / 5; };
  return {channel(16), channel(8), channel(0)};
}

Grid make_grid(std::string corner, std::vector<std::string> row_labels, std::vector<std::string> col_labels) {
  std::vector<Cell> cells(row_labels.size() * col_labels.size());
  return {std::move(corner), std::move(row_labels), std::move(col_labels), std::move(cells)};
}

std::string range_label(int first, int count) {
  return count == 1 ? std::to_string(first) : fmt::format("{}-{}", first, first + count - 1);
}

std::vector<std::string> range_labels(int extent, int step) {
  std::vector<std::string> labels;
  for (int first = 0; first < extent; first += step) labels.push_back(range_label(first, step));
  return labels;
}

}  // namespace lw::render
