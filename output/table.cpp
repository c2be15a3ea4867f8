#include <lanewise/output/table.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <stdexcept>
#include <utility>

namespace lw::output {

std::string paint(std::string_view text, Tone tone, bool colour) {
  constexpr std::array codes{"32", "1;31", "33", "2", "1"};
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), text) : std::string(text);
}

namespace {

/// The length of the UTF-8 character that `text` starts with, or 0 if it is malformed or XML 1.0 forbids it.
std::size_t xml_character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= ' ' || lead == '\t' || lead == '\n' || lead == '\r' ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (const unsigned char next : text.substr(1, length - 1)) {
    if ((next & 0xc0U) != 0x80) return 0;
    code = (code << 6U) | (next & 0x3fU);
  }
  constexpr std::array<char32_t, 3> least_by_length{0x80, 0x800, 0x10000};
  const bool forbidden = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
  return forbidden || code < least_by_length[length - 2] ? 0 : length;
}

std::string_view xml_spelling(std::string_view character) {
  if (character.empty()) return "\uFFFD";
  if (character[0] == '&') return "&amp;";
  if (character[0] == '<') return "&lt;";
  if (character[0] == '>') return "&gt;";
  if (character[0] == '"') return "&quot;";
  return character[0] == '\'' ? "&#39;" : character;
}

bool is_formula(std::string_view text) {
  if (text.find_first_of("=+-@\t\r") != 0) return false;
  double number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + (text.front() == '+' ? 1 : 0), end, number);
  return parsed.ec != std::errc() || parsed.ptr != end;
}

}  // namespace

std::string escape_xml(std::string_view text) {
  std::string escaped;
  std::size_t copied = 0;
  for (std::size_t at = 0, step = 0; at < text.size(); at += step) {
    const std::string_view character = text.substr(at, xml_character_length(text.substr(at)));
    const std::string_view spelled = xml_spelling(character);
    step = std::max<std::size_t>(character.size(), 1);
    if (spelled.data() == character.data()) continue;
    escaped.append(text.substr(copied, at - copied)).append(spelled);
    copied = at + step;
  }
  escaped.append(text.substr(copied));
  return escaped;
}

std::string escape_csv(std::string_view text) {
  std::string cell = is_formula(text) ? "'" : "";
  for (const char character : text) cell.append(character == '"' ? 2 : 1, character);
  return text.find_first_of(",\"\r\n") == std::string_view::npos ? cell : '"' + cell + '"';
}

std::string escape_markdown(std::string_view text) {
  std::string cell;
  for (const char character : text) {
    if (std::string_view("\\|<&*`[").find(character) != std::string_view::npos) cell += '\\';
    cell += character == '\n' || character == '\r' ? ' ' : character;
  }
  return cell;
}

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
    for (const std::string& cell : row) text += fmt::format("| {} ", escape_markdown(cell));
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
    for (const std::string& cell : row) text += escape_csv(cell) + (&cell == &row.back() ? '\n' : ',');
  }
  return text;
}

}  // namespace lw::output
