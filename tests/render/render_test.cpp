#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <lanewise/formats/validation.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/render/bank_pattern.hpp>
#include <lanewise/render/document.hpp>
#include <lanewise/render/form_list.hpp>
#include <lanewise/render/headlines.hpp>
#include <lanewise/render/index_arithmetic.hpp>
#include <lanewise/render/survey.hpp>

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

TEST(Paint, HasAFaintTone) { EXPECT_EQ(paint("x", Tone::faint, true), "\x1b[2mx\x1b[0m"); }

TEST(Headlines, OnlyARunOnAGpuSpeaksForTheHardware) {
  for (const formats::Source source : {formats::Source::gpu, formats::Source::recording, formats::Source::model}) {
    const formats::Validation validation{.source = source, .checks = {{.name = "a check"}}};
    EXPECT_EQ(headlines(to_result(validation)).at(0).starts_with("The hardware"), source == formats::Source::gpu);
  }
}

TEST(Banks, ABulkCopyIsSentToDescriptor) {
  for (const char* instruction : {"cp.async.bulk", "cp.async.bulk.tensor"}) {
    try {
      answer(BankQuery{.instruction = instruction});
      ADD_FAILURE() << instruction;
    } catch (const BadInput& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("the copy engine has no lanes")) << error.what();
    }
  }
}

TEST(Banks, TheDefaultSwizzleIsTheHardwares) {
  const XorSwizzle swizzle = parse_xor_swizzle("64");
  EXPECT_TRUE(swizzle.is_hardware());
  EXPECT_FALSE(parse_xor_swizzle("2,4,4").is_hardware());
  for (int address = 0; address < 2048; ++address) ASSERT_EQ(swizzle(address), hardware_swizzle(64)(address));
}

}  // namespace
}  // namespace lw::render

// Outside lw::render, as a user's program is.
TEST(Survey, IsRenderedByUnqualifiedCalls) {
  const lw::render::Survey survey{{"driver", "GPUs", false, "install it"}};
  EXPECT_NE(to_text(survey, false).find("driver: install it"), std::string::npos);
  EXPECT_EQ(survey_json(survey).at("missing").at(0), "driver");
}
