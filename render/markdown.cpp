// A document as Markdown.
#include <fmt/core.h>

#include <lanewise/formats/escape.hpp>
#include <lanewise/render/document.hpp>

namespace lw::render {
namespace {

Table grid_table(const Grid& grid) {
  std::vector<Column> columns{{grid.corner, Align::right}};
  for (const std::string& label : grid.col_labels) columns.push_back({label, Align::right});
  Table table(std::move(columns));
  for (int row = 0; row < grid.rows(); ++row) {
    std::vector<std::string> cells{grid.row_labels[row]};
    for (int col = 0; col < grid.cols(); ++col) cells.push_back(grid.at(row, col).label);
    table.add(std::move(cells));
  }
  return table;
}

}  // namespace

std::string to_markdown(const Document& document) {
  using formats::escape_markdown;
  std::string text = fmt::format("# {}\n\n", escape_markdown(document.title));
  for (const auto& [name, value] : document.facts) text += fmt::format("- **{}**: {}\n", name, escape_markdown(value));
  for (const Section& section : document.sections) {
    text += fmt::format("\n## {}\n", escape_markdown(section.title));
    for (const std::string& note : section.notes) text += '\n' + escape_markdown(note) + '\n';
    if (section.table) text += '\n' + section.table->markdown();
    if (section.grid) text += '\n' + grid_table(*section.grid).markdown();
    if (section.code.empty()) continue;
    text += "\n```cpp\n";
    for (const std::string& line : section.code) text += line + '\n';
    text += "```\n";
  }
  return text;
}

}  // namespace lw::render
