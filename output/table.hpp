// Tables for a terminal, Markdown and CSV, and the escaping that keeps users' text as text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lw::output {

enum class Tone { good, bad, warning, faint, strong };

/// `text` in a terminal's colour for `tone`, or unchanged if `colour` is false.
std::string paint(std::string_view text, Tone tone, bool colour);

enum class Align { left, right };

struct Column {
  std::string title;
  Align align = Align::left;
};

/// Cells of plain text under titled columns. Every output ends with a newline.
///     Table table({{"form"}, {"cycles", Align::right}});
///     table.add({"m16n8k16.f16", "33"});
class Table {
 public:
  explicit Table(std::vector<Column> columns);

  /// Missing cells are empty. Throws std::invalid_argument if there are more cells than columns.
  void add(std::vector<std::string> cells);
  [[nodiscard]] bool empty() const { return rows_.size() == 1; }

  /// Aligned for a terminal. Cells may carry ANSI colours, which take no width.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string markdown() const;
  [[nodiscard]] std::string csv() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;  ///< the titles come first
};

/// Text for an XML, SVG or HTML element or quoted attribute. What XML cannot carry becomes U+FFFD.
std::string escape_xml(std::string_view text);

/// One CSV cell, quoted if need be. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string escape_csv(std::string_view text);

/// One cell of a Markdown table.
std::string escape_markdown(std::string_view text);

}  // namespace lw::output
