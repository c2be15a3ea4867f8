#include <fmt/core.h>

#include <lanewise/formats/escape.hpp>
#include <lanewise/render/document.hpp>

namespace lw::render {
namespace {

using formats::escape_xml;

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

}  // namespace lw::render
