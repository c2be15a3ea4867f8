#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <lanewise/inspect/forms/list.hpp>
#include <lanewise/inspect/forms/summary.hpp>
#include <lanewise/inspect/shared_memory/banks.hpp>
#include <lanewise/output/document.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>

namespace lw::inspect {
namespace {

TEST(IndexArithmetic, BasesThatShareBitsAreJoinedByXor) {
  const Layout swizzled{.reg = {col(1), col(2)}, .lane = {Coord{1, 1}, Coord{2, 3}}};
  const std::vector<Formula> formulas = index_arithmetic(swizzled);
  EXPECT_EQ(formulas.at(0).expression, "lane");
  EXPECT_EQ(formulas.at(1).expression, "(lane % 2) ^ (lane / 2 * 3) ^ (reg)");
}

TEST(FormList, EvidenceHoldsOnlyForTheArchitectureThatGaveIt) {
  const validators::VerifiedForms verified{{spelling(parse_form("m16n8k16.bf16")), {"Some GPU", {90}}}};
  const auto entry = [&](std::optional<Arch> arch) {
    return to_json(list_forms({"m16n8k16.bf16", arch}, verified))["forms"][0];
  };
  EXPECT_EQ(entry(Arch{90})["evidence"], "verified");
  EXPECT_EQ(entry({})["verified_on"]["gpu"], "Some GPU");
  EXPECT_EQ(entry(Arch{80})["evidence"], "modelled");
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
}  // namespace lw::inspect
