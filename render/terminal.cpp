// A document as text for a terminal.
#include <fmt/core.h>
#include <algorithm>

#include <lanewise/render/document.hpp>

namespace lw::render {
namespace {

constexpr int terminal_columns = 120;

/// The nearest of the 6 x 6 x 6 colours that nearly every terminal has.
int terminal_colour(Colour colour) {
  const auto level = [](int value) { return std::clamp((value - 35) / 40, 0, 5); };
  return 16 + 36 * level(colour.red) + 6 * level(colour.green) + level(colour.blue);
}

std::size_t widest(const std::vector<std::string>& labels, std::size_t width) {
  for (const std::string& label : labels) width = std::max(width, label.size());
  return width;
}

void append_cell(std::string& line, const Cell& cell, std::size_t width, bool colour) {
  const bool painted = colour && cell.colour != Colour{};
  if (painted) line += fmt::format("\x1b[38;5;16;48;5;{}m", terminal_colour(cell.colour));
  const std::string_view label = cell.label.empty() ? std::string_view(".") : cell.label;
  line.append(width - label.size(), ' ').append(label) += painted ? " \x1b[0m" : " ";
}

void append_line(std::string& text, std::string line) { text += line.erase(line.find_last_not_of(' ') + 1) + '\n'; }

/// A grid that is too wide for a terminal continues in further bands.
std::string grid_text(const Grid& grid, bool colour) {
  const std::size_t margin = widest(grid.row_labels, grid.corner.size());
  std::size_t width = widest(grid.col_labels, 1);
  for (const Cell& cell : grid.cells) width = std::max(width, cell.label.size());
  int band = grid.cols();
  if (margin + 2 + band * (width + 1) > terminal_columns) {
    for (band = 64; band > 1 && margin + 2 + band * (width + 1) > terminal_columns;) band /= 2;
  }
  std::string text;
  for (int first = 0; first < grid.cols(); first += band) {
    const int end = std::min(first + band, grid.cols());
    std::string line = fmt::format("{}{:>{}}  ", first == 0 ? "" : "\n", grid.corner, margin);
    for (int col = first; col < end; ++col) line += fmt::format("{:>{}} ", grid.col_labels[col], width);
    append_line(text, line);
    for (int row = 0; row < grid.rows(); ++row) {
      line = fmt::format("{:>{}}  ", grid.row_labels[row], margin);
      for (int col = first; col < end; ++col) append_cell(line, grid.at(row, col), width, colour);
      append_line(text, line);
    }
  }
  return text;
}

}  // namespace

std::string to_text(const Document& document, bool colour) {
  std::string text = paint(document.title, Tone::strong, colour) + '\n';
  std::size_t width = 0;
  for (const auto& [name, value] : document.facts) width = std::max(width, name.size());
  for (const auto& [name, value] : document.facts) text += fmt::format("  {:<{}}  {}\n", name, width, value);
  for (const Section& section : document.sections) {
    text += '\n' + paint(section.title, Tone::strong, colour) + '\n';
    for (const std::string& note : section.notes) text += note + '\n';
    if (section.table) text += section.table->text();
    if (section.grid) text += grid_text(*section.grid, colour);
    for (const std::string& line : section.code) text += "    " + line + '\n';
  }
  return text;
}

}  // namespace lw::render
