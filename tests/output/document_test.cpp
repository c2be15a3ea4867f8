#include <gtest/gtest.h>

#include <lanewise/output/document.hpp>

namespace lw::output {
namespace {

TEST(Table, HasThreeForms) {
  Table table({{"name"}, {"n", Align::right}});
  table.add({"a|b,c", "10"});
  table.add({"µ"});
  EXPECT_EQ(table.text(), "name    n\na|b,c  10\nµ\n");
  EXPECT_EQ(table.markdown(), "| name | n |\n|---|--:|\n| a\\|b,c | 10 |\n| µ |  |\n");
  EXPECT_EQ(table.csv(), "name,n\n\"a|b,c\",10\nµ,\n");
}

TEST(Table, ColoursTakeNoWidth) {
  Table table({{"abc"}, {"d"}});
  table.add({paint("x", Tone::good, true), "y"});
  EXPECT_EQ(table.text(), "abc  d\n\x1b[32mx\x1b[0m    y\n");
}

TEST(Document, TextStaysTextInMarkup) {
  const std::string markup = "\"><b>";
  Grid grid = make_grid(markup, {markup}, {markup});
  grid.at(0, 0) = {markup, palette(0), markup, markup, markup};
  const Document document{markup, {{markup, markup}}, {{markup, {markup}, Table({{markup}}), grid, {markup}}}};
  EXPECT_EQ(to_svg(document).find("<b>"), std::string::npos);
  EXPECT_EQ(to_html(document).find("<b>"), std::string::npos);
}

TEST(Paint, HasAFaintTone) { EXPECT_EQ(paint("x", Tone::faint, true), "\x1b[2mx\x1b[0m"); }

}  // namespace
}  // namespace lw::output
