#include <gtest/gtest.h>
#include <fstream>
#include <map>
#include <sstream>

#include <lanewise/ptx_atoms/copy_sizes.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/ptx_atoms/registers.cuh>
#include <lanewise/ptx_atoms/sm_limits.cuh>

#include "helpers/paths.hpp"

namespace lw {
namespace {

std::string error_for(std::string_view text) {
  try {
    parse_form(text);
  } catch (const BadInput& error) {
    return error.what();
  }
  return "no error";
}

TEST(Forms, EverySpellingParsesBack) {
  for (const Form& form : catalogue()) ASSERT_EQ(parse_form(spelling(form)), form) << spelling(form);
}

TEST(Forms, ShortSpellingsAndOtherOrdersMeanTheUsualThing) {
  const std::map<std::string, std::string> meanings{
      {"m16n8k16.bf16", "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"},
      {"m16n8k16.f16", "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"},
      {"m16n8k16.f16.f16.f16", "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16"},
      {"m16n8k32.u8.s8", "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32"},
      {"m8n8k4.col.row.f32.f16", "mma.sync.aligned.m8n8k4.col.row.f32.f16.f16.f32"},
      {"mma.aligned.sync.row.col.m16n8k32.s32.s8.s8.s32.satfinite",
       "mma.sync.aligned.m16n8k32.row.col.satfinite.s32.s8.s8.s32"},
      {"sp.m16n8k32.f16", "mma.sp.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32"},
      {"m64n256k16.bf16", "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16"},
      {"ldmatrix.sync.aligned.x4.trans.m8n8.shared::cta.b16", "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16"},
      {"mbarrier.try_wait.shared.b64", "mbarrier.try_wait.parity.shared.b64"},
      {"cp.async.cg", "cp.async.cg.shared.global"}};
  for (const auto& [text, meaning] : meanings) EXPECT_EQ(spelling(parse_form(text)), meaning);
}

TEST(Forms, AnIllegalOneGetsItsRuleAndItsNeighbours) {
  const std::map<std::string, std::pair<std::string, std::string>> errors{
      {"m64n40k32.s8", {"a multiple of 16", "m64n48k32.s32.s8.s8"}},
      {"m16n8k16.f16.bf16", {"must have one type", "m16n8k16.row.col.f32.bf16.bf16.f32"}},
      {"m16n8k16.col.col.f16", {"only f16 m8n8k4", "m16n8k16.row.col.f32.f16.f16.f32"}},
      {"m16n8k256.b1", {".and.popc or .xor.popc", "m16n8k256.row.col.s32.b1.b1.s32.xor.popc"}},
      {"m16n8k8.tf32.transposed", {"'transposed' does not belong", "m16n8k8.row.col.f32.tf32.tf32.f32"}},
      {"ldmatrix.x8", {".x1, .x2 or .x4", "m8n8.x4.shared.b16"}}};
  for (const auto& [text, expected] : errors) {
    const std::string error = error_for(text);
    EXPECT_NE(error.find(expected.first), std::string::npos) << error;
    EXPECT_NE(error.find(expected.second), std::string::npos) << error;
  }
  for (const char* junk : {"", ".", "..m", "m99999n8k8.f16", "cp", "mbarrier", "m16n8k16.f16.f16.f16.f16.f16"}) {
    EXPECT_NE(error_for(junk).find("is not a form"), std::string::npos) << junk;
  }
}

TEST(Forms, InstructionsThatOnlyResembleAFormAreRefused) {
  for (const char* other : {"cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes",
                            "cp.async.bulk.global.global", "cp.async.ca.shared.shared"}) {
    EXPECT_NE(error_for(other).find("is not a form"), std::string::npos) << other;
  }
}

TEST(Forms, AWrongCopySizeGetsAdviceThatFitsIt) {
  EXPECT_EQ(copy_size_error(parse_form("cp.async.ca"), 8), std::nullopt);
  EXPECT_EQ(copy_size_error(parse_form("cp.async.ca"), 12), "cp.async moves 4, 8 or 16 bytes, not 12.");
  EXPECT_EQ(copy_size_error(parse_form("cp.async.cg"), 8), "cp.async.cg moves only 16 bytes: use .ca, or copy 16.");
}

TEST(Forms, EqualTheIndependentSurveyOfPtxas) {
  const auto path = testing::shared_path("forms.tsv");
  if (!path) GTEST_SKIP() << "there is no `shared` folder beside the checkout";
  std::map<std::string, std::string> surveyed;
  std::ifstream file(*path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream cells(line);
    std::string text, family, d, a, b, c, archs, isa;  // NOLINT(readability-isolate-declaration)
    cells >> text >> family >> d >> a >> b >> c >> archs >> isa;
    if (isa != "listed") continue;
    surveyed[text] = archs;
    const Form form = parse_form(text);
    if (!is_multiply(form)) continue;
    EXPECT_EQ(std::tuple(registers(form, Operand::d), registers(form, Operand::a), registers(form, Operand::b)),
              std::tuple(std::stoi(d), std::stoi(a), std::stoi(b)))
        << text;
  }
  std::map<std::string, std::string> ours;
  for (const Form& form : catalogue()) {
    for (const Arch arch : targets(form)) {
      if (is_copy_engine(form) || arch.sm == 70) continue;
      std::string& archs = ours[spelling(form)];
      archs += (archs.empty() ? "" : ",") + target_name(arch);
    }
  }
  EXPECT_EQ(ours, surveyed);
}

TEST(Forms, ABulkLoadKeepsTheSpaceThatItWrites) {
  for (const char* text : {"cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes",
                           "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"}) {
    EXPECT_EQ(spelling(parse_form(text)), text);
  }
  EXPECT_NE(error_for("cp.async.bulk.shared::cta.global.multicast::cluster").find("can multicast"), std::string::npos);
}

TEST(SmLimits, RubinHasTheSharedMemoryOfTheDataCentreParts) {
  EXPECT_EQ(limits_of({107}).shared_bytes_per_block, 227 * 1024);
  EXPECT_EQ(limits_of({107}).blocks, 16);
}

}  // namespace
}  // namespace lw
