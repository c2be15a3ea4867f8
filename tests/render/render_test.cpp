#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <lanewise/inspect/doctor.hpp>
#include <lanewise/inspect/forms/list.hpp>
#include <lanewise/inspect/forms/summary.hpp>
#include <lanewise/inspect/shared_memory/banks.hpp>
#include <lanewise/output/document.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reports/headlines.hpp>
#include <lanewise/validators/result/validation.hpp>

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

TEST(IndexArithmetic, BasesThatShareBitsAreJoinedByXor) {
  const Layout swizzled{.reg = {col(1), col(2)}, .lane = {Coord{1, 1}, Coord{2, 3}}};
  const std::vector<inspect::Formula> formulas = inspect::index_arithmetic(swizzled);
  EXPECT_EQ(formulas.at(0).expression, "lane");
  EXPECT_EQ(formulas.at(1).expression, "(lane % 2) ^ (lane / 2 * 3) ^ (reg)");
}

TEST(inspect::FormList, EvidenceHoldsOnlyForTheArchitectureThatGaveIt) {
  const validators::VerifiedForms verified{{spelling(parse_form("m16n8k16.bf16")), {"Some GPU", {90}}}};
  const auto entry = [&](std::optional<Arch> arch) {
    return inspect::to_json(inspect::list_forms({"m16n8k16.bf16", arch}, verified))["forms"][0];
  };
  EXPECT_EQ(entry(Arch{90})["evidence"], "verified");
  EXPECT_EQ(entry({})["verified_on"]["gpu"], "Some GPU");
  EXPECT_EQ(entry(Arch{80})["evidence"], "modelled");
}

TEST(Paint, HasAFaintTone) { EXPECT_EQ(paint("x", Tone::faint, true), "\x1b[2mx\x1b[0m"); }

TEST(Headlines, OnlyARunOnAGpuSpeaksForTheHardware) {
  for (const Source source : {Source::gpu, Source::recording, Source::model}) {
    const validators::Validation validation{.source = source, .checks = {{.name = "a check"}}};
    EXPECT_EQ(reports::headlines(to_result(validation)).at(0).starts_with("The hardware"), source == Source::gpu);
  }
}

TEST(Banks, ABulkCopyIsSentToDescriptor) {
  for (const char* instruction : {"cp.async.bulk", "cp.async.bulk.tensor"}) {
    try {
      answer(inspect::BankQuery{.instruction = instruction});
      ADD_FAILURE() << instruction;
    } catch (const BadInput& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("the copy engine has no lanes")) << error.what();
    }
  }
}

TEST(Banks, TheDefaultSwizzleIsTheHardwares) {
  const inspect::XorSwizzle swizzle = inspect::parse_xor_swizzle("64");
  EXPECT_TRUE(swizzle.is_hardware());
  EXPECT_FALSE(inspect::parse_xor_swizzle("2,4,4").is_hardware());
  for (int address = 0; address < 2048; ++address) ASSERT_EQ(swizzle(address), hardware_swizzle(64)(address));
}

}  // namespace
}  // namespace lw::output

// Outside lw::render, as a user's program is.
TEST(inspect::Survey, IsRenderedByUnqualifiedCalls) {
  const lw::inspect::Survey survey{{"driver", "GPUs", false, "install it"}};
  EXPECT_NE(to_text(survey, false).find("driver: install it"), std::string::npos);
  EXPECT_EQ(inspect::survey_json(survey).at("missing").at(0), "driver");
}
