#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <lanewise/render/paint.hpp>

namespace lw::render {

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

}  // namespace lw::render
