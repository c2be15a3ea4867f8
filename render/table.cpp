#include <lanewise/render/table.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include <lanewise/formats/escape.hpp>

namespace lw::render {
namespace {

/// Counts UTF-8 characters outside colour sequences.
std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  bool in_colour = false;
  for (const unsigned char byte : text) {
    if (in_colour || byte == '\x1b') {
      in_colour = byte != 'm';
    } else if ((byte & 0xc0U) != 0x80) {
      ++width;
    }
  }
  return width;
}

}  // namespace

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), rows_(1) {
  for (const Column& column : columns_) rows_.front().push_back(column.title);
}

void Table::add(std::vector<std::string> cells) {
  if (cells.size() > columns_.size()) throw std::invalid_argument("a table's row has more cells than it has columns.");
  cells.resize(columns_.size());
  rows_.push_back(std::move(cells));
}

std::string Table::text() const {
  std::vector<std::size_t> widths(columns_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - display_width(row[i]), ' ');
      line += columns_[i].align == Align::left ? row[i] + padding : padding + row[i];
      line += "  ";
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string Table::markdown() const {
  std::string text;
  for (const auto& row : rows_) {
    for (const std::string& cell : row) text += fmt::format("| {} ", formats::escape_markdown(cell));
    text += "|\n";
    if (&row != &rows_.front()) continue;
    for (const Column& column : columns_) text += column.align == Align::left ? "|---" : "|--:";
    text += "|\n";
  }
  return text;
}

std::string Table::csv() const {
  std::string text;
  for (const auto& row : rows_) {
    for (const std::string& cell : row) text += formats::escape_csv(cell) + (&cell == &row.back() ? '\n' : ',');
  }
  return text;
}

}  // namespace lw::render
