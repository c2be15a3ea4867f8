#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/render/document.hpp>
#include <lanewise/render/form_list.hpp>
#include <lanewise/render/index_arithmetic.hpp>

namespace lw::render {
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

TEST(IndexArithmetic, BasesThatShareBitsAreJoinedByXor) {
  const Layout swizzled{.reg = {col(1), col(2)}, .lane = {Coord{1, 1}, Coord{2, 3}}};
  const std::vector<Formula> formulas = index_arithmetic(swizzled);
  EXPECT_EQ(formulas.at(0).expression, "lane");
  EXPECT_EQ(formulas.at(1).expression, "(lane % 2) ^ (lane / 2 * 3) ^ (reg)");
}

TEST(FormList, EvidenceHoldsOnlyForTheArchitectureThatGaveIt) {
  const VerifiedForms verified{{spelling(parse_form("m16n8k16.bf16")), {"Some GPU", {90}}}};
  const auto entry = [&](std::optional<Arch> arch) {
    return to_json(list_forms({"m16n8k16.bf16", arch}, verified))["forms"][0];
  };
  EXPECT_EQ(entry(Arch{90})["evidence"], "verified");
  EXPECT_EQ(entry({})["verified_on"]["gpu"], "Some GPU");
  EXPECT_EQ(entry(Arch{80})["evidence"], "modelled");
}

}  // namespace
}  // namespace lw::render
