// A document as SVG, and as an HTML page that responds to the pointer.
#include <fmt/compile.h>
#include <fmt/core.h>
#include <algorithm>

#include <lanewise/output/document.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/support/text.hpp>

namespace lw::output {
namespace {

// In pixels. All text is monospaced, so that its width is known without the font.
constexpr int cell_height = 22;
constexpr int line_height = 18;
constexpr int page_margin = 20;
constexpr const char* font = R"(font-family="ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace" font-size="11")";

int text_width(std::size_t characters, int font_size = 11) {
  return static_cast<int>(characters) * font_size * 62 / 100;
}

struct Drawing {
  std::string elements;
  int width = 0;
  int height = 0;

  void add_line(std::string_view text, int font_size, const char* style = "") {
    height += line_height;
    width = std::max(width, text_width(text.size(), font_size));
    elements += fmt::format("<text y=\"{}\" font-size=\"{}\" xml:space=\"preserve\" {}>{}</text>\n", height - 5,
                            font_size, style, escape_xml(text));
  }

  void add(const Drawing& part, int x, int y) {
    elements += fmt::format("<g transform=\"translate({},{})\">\n{}</g>\n", x, y, part.elements);
    width = std::max(width, x + part.width);
    height = std::max(height, y + part.height);
  }
};

std::string cell_element(const Cell& cell, int x, int y, int width, bool interactive) {
  const Colour fill = cell.colour == Colour{} ? Colour{244, 244, 244} : cell.colour;
  const std::string shapes = fmt::format(
      FMT_COMPILE(
          R"(<rect x="{}" y="{}" width="{}" height="{}" rx="2" fill="#{:02x}{:02x}{:02x}"/><text x="{}" y="{}">{}</text>)"),
      x, y, width - 1, cell_height - 1, fill.red, fill.green, fill.blue, x + width / 2, y + 15, escape_xml(cell.label));
  if (!interactive) return shapes + '\n';
  return fmt::format(FMT_COMPILE("<g class=\"cell {}\" data-lights=\"{}\" data-detail=\"{}\">{}</g>\n"),
                     escape_xml(cell.groups), escape_xml(cell.lights), escape_xml(cell.detail), shapes);
}

Drawing draw(const Grid& grid, bool interactive) {
  std::size_t margin_characters = grid.corner.size();
  std::size_t cell_characters = 1;
  for (const std::string& label : grid.row_labels) margin_characters = std::max(margin_characters, label.size());
  for (const std::string& label : grid.col_labels) cell_characters = std::max(cell_characters, label.size());
  for (const Cell& cell : grid.cells) cell_characters = std::max(cell_characters, cell.label.size());
  const int left = text_width(margin_characters) + 8;
  const int width = text_width(cell_characters) + 8;
  const auto label = [](int x, int y, const char* anchor, const std::string& text) {
    return fmt::format("<text x=\"{}\" y=\"{}\" text-anchor=\"{}\" fill=\"#666\">{}</text>\n", x, y + 15, anchor,
                       escape_xml(text));
  };

  std::string elements = "<g text-anchor=\"middle\">\n" + label(left - 6, 0, "end", grid.corner);
  for (int col = 0; col < grid.cols(); ++col) {
    elements += label(left + col * width + width / 2, 0, "middle", grid.col_labels[col]);
  }
  for (int row = 0; row < grid.rows(); ++row) {
    const int y = (row + 1) * cell_height;
    elements += label(left - 6, y, "end", grid.row_labels[row]);
    for (int col = 0; col < grid.cols(); ++col) {
      elements += cell_element(grid.at(row, col), left + col * width, y, width, interactive);
    }
  }
  return {std::move(elements) + "</g>\n", left + grid.cols() * width, (grid.rows() + 1) * cell_height};
}

Drawing draw(const Section& section) {
  Drawing drawing;
  drawing.add_line(section.title, 14, R"(font-weight="bold")");
  for (const std::string& note : section.notes) drawing.add_line(note, 11, R"(fill="#444")");
  const std::string table = section.table ? section.table->text() : "";
  for (const std::string_view line : support::split_lines(table)) drawing.add_line(line, 11);
  if (section.grid) drawing.add(draw(*section.grid, false), 0, drawing.height);
  drawing.height += 6;
  for (const std::string& line : section.code) drawing.add_line(line, 11, R"(fill="#234f7d")");
  return drawing;
}

std::string svg_element(const Drawing& drawing) {
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" {2}>\n"
      "<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n{3}</svg>\n",
      drawing.width, drawing.height, font, drawing.elements);
}

}  // namespace

std::string interactive_svg(const Grid& grid) { return svg_element(draw(grid, true)); }

std::string to_svg(const Document& document) {
  Drawing header;
  header.add_line(document.title, 16, R"(font-weight="bold")");
  header.height += 6;
  std::size_t width = 0;
  for (const auto& [name, value] : document.facts) width = std::max(width, name.size());
  for (const auto& [name, value] : document.facts) header.add_line(fmt::format("{:<{}}  {}", name, width, value), 12);

  Drawing page;
  page.add(header, page_margin, page_margin);
  // Sections flow from left to right, as words do.
  constexpr int wrap_width = 1600;
  int x = page_margin;
  int y = page.height + page_margin;
  for (const Section& section : document.sections) {
    const Drawing part = draw(section);
    if (x > page_margin && x + part.width > wrap_width) {
      x = page_margin;
      y = page.height + page_margin;
    }
    page.add(part, x, y);
    x += part.width + 2 * page_margin;
  }
  page.width += page_margin;
  page.height += page_margin;
  return svg_element(page);
}

namespace {

constexpr const char* style = R"css(
body { margin: 24px 24px 140px; font: 14px/1.45 system-ui, sans-serif; color: #1a1a1a; background: white; }
h1 { font: bold 19px ui-monospace, monospace; overflow-wrap: anywhere; }
h2 { margin: 0; font-size: 16px; }
dl { display: grid; grid-template-columns: max-content auto; gap: 0 16px; }
dt { color: #666; }
dd, p { margin: 0; }
main { display: flex; flex-wrap: wrap; gap: 24px 32px; }
section { max-width: 100%; overflow-x: auto; }
section p { width: 0; min-width: max(100%, 24em); color: #444; }
pre { margin: 6px 0 0; padding: 6px 10px; background: #f4f4f4; font-size: 12px; }
.cell { cursor: crosshair; }
.cell text { pointer-events: none; }
.pointing .cell:not(.lit, .pointed) { fill-opacity: .25; }
.lit rect { stroke: #1a1a1a; }
.pointed rect { stroke: #1a1a1a; stroke-width: 3; }
#status { position: fixed; inset: auto 0 0; max-height: 120px; overflow: auto; padding: 8px 24px; white-space: pre-wrap;
          font: 13px/1.4 ui-monospace, monospace; color: white; background: #1a1a1a; }
#status:empty { display: none; }
)css";

constexpr const char* script = R"js(
const statusBar = document.getElementById("status");
let pinned = null;

function point(cell) {
  for (const old of document.querySelectorAll(".lit, .pointed")) old.classList.remove("lit", "pointed");
  const groups = cell?.dataset.lights.split(" ").filter(Boolean) ?? [];
  document.body.classList.toggle("pointing", groups.length > 0);
  cell?.classList.add("pointed");
  const lines = cell ? [cell.dataset.detail] : [];
  for (const section of groups.length ? document.querySelectorAll("section") : []) {
    const lit = [...section.querySelectorAll(groups.map(group => "." + group).join())];
    for (const other of lit) other.classList.add("lit");
    const labels = new Set(lit.map(other => other.textContent));
    if (lit.length) lines.push(`${section.querySelector("h2").textContent}: ${[...labels].join(" ")}`);
  }
  statusBar.textContent = lines.join("\n");
}

document.addEventListener("pointerover", event => pinned || point(event.target.closest(".cell")));
document.addEventListener("click", event => {
  if (event.target === statusBar) return;
  const cell = event.target.closest(".cell");
  pinned = cell === pinned ? null : cell;
  point(cell);
});
)js";

void append_section(std::string& html, const Section& section) {
  html += fmt::format("<section>\n<h2>{}</h2>\n", escape_xml(section.title));
  for (const std::string& note : section.notes) html += fmt::format("<p>{}</p>\n", escape_xml(note));
  if (section.table) html += fmt::format("<pre>{}</pre>\n", escape_xml(section.table->text()));
  if (section.grid) html += interactive_svg(*section.grid);
  std::string code;
  for (const std::string& line : section.code) code += escape_xml(line) + '\n';
  if (!code.empty()) html += fmt::format("<pre>{}</pre>\n", code);
  html += "</section>\n";
}

}  // namespace

std::string to_html(const Document& document) {
  std::string html = fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n"
      "<title>{0}</title>\n<style>{1}</style>\n<body>\n<h1>{0}</h1>\n<dl>\n",
      escape_xml(document.title), style);
  for (const auto& [name, value] : document.facts) {
    html += fmt::format("<dt>{}</dt><dd>{}</dd>\n", escape_xml(name), escape_xml(value));
  }
  html +=
      "<dt>this page</dt><dd>Point at a cell to light those that go with it. Click to hold it.</dd>\n</dl>\n<main>\n";
  for (const Section& section : document.sections) append_section(html, section);
  html += fmt::format("</main>\n<div id=\"status\" role=\"status\"></div>\n<script>{}</script>\n</body>\n</html>\n",
                      script);
  return html;
}

}  // namespace lw::output
