#include <gtest/gtest.h>
#include <array>
#include <limits>
#include <set>

#include <lanewise/microbench/gemm/rival.hpp>
#include <lanewise/microbench/gemm/timing.hpp>

namespace lw::microbench {
namespace {

using Numbers = std::vector<std::size_t>;

/// Candidates are told apart by the size of their workspace, which is their index.
Rival rival_screened_at(const std::vector<double>& seconds) {
  std::vector<validators::GemmCandidate> candidates(seconds.size());
  for (std::size_t i = 0; i < seconds.size(); ++i) candidates[i].workspace_bytes = i;
  return {candidates, seconds};
}

Numbers numbers_of(std::span<const validators::GemmCandidate> candidates) {
  Numbers numbers;
  for (const validators::GemmCandidate& candidate : candidates) numbers.push_back(candidate.workspace_bytes);
  return numbers;
}

/// Fails the `wrong` candidates, and notes who was in each call.
Rival::Verify failing(const std::set<std::size_t>& wrong, std::vector<Numbers>& calls) {
  return [wrong, &calls](std::span<const validators::GemmCandidate> candidates) {
    std::vector<validators::GemmVerdict> verdicts;
    for (const std::size_t number : calls.emplace_back(numbers_of(candidates)))
      verdicts.push_back({wrong.contains(number) ? "Wrong." : ""});
    return verdicts;
  };
}

TEST(GemmRival, OnlyItsFirstAndThoseNearTheFastestAreVerified) {
  Rival rival = rival_screened_at({2, 1.09, 1.2, 1});
  std::vector<Numbers> calls;
  const std::vector<validators::GemmCandidate> ours{{.workspace_bytes = 90}, {.workspace_bytes = 91}};
  const auto verdicts = Rival::verify_beside(ours, std::array{&rival}, failing({91}, calls));
  EXPECT_EQ(calls, (std::vector<Numbers>{{90, 91, 0, 1, 3}}));
  ASSERT_EQ(verdicts.size(), 2);
  EXPECT_TRUE(verdicts[0].passed() && !verdicts[1].passed());
  EXPECT_EQ(numbers_of(rival.contenders()), (Numbers{0, 1, 3}));
  EXPECT_TRUE(rival.has_its_first());
}

TEST(GemmRival, AFailureBringsInTheNext) {
  Rival rival = rival_screened_at({1, 2, 3.1, 3, 9});
  std::vector<Numbers> calls;
  Rival::verify_beside({}, std::array{&rival}, failing({0, 1}, calls));
  EXPECT_EQ(calls, (std::vector<Numbers>{{0}, {1}, {2, 3}}));
  EXPECT_EQ(numbers_of(rival.contenders()), (Numbers{2, 3}));
  EXPECT_EQ(rival.rejected(), 2);
  EXPECT_FALSE(rival.has_its_first());
}

TEST(GemmRival, OneThatRefusedToRunIsNeverTriedAgain) {
  Rival rival = rival_screened_at({std::numeric_limits<double>::infinity(), 1});
  std::vector<Numbers> calls;
  Rival::verify_beside({}, std::array{&rival}, failing({1}, calls));
  EXPECT_EQ(calls, (std::vector<Numbers>{{1}}));
  EXPECT_TRUE(rival.contenders().empty());
  EXPECT_EQ(rival.rejected(), 2);
}

TEST(GemmRival, NoisyBurstsKeepMoreHeuristicsRunning) {
  using Times = std::vector<GemmTime>;
  const Times steady{{100}, {100.2}};
  const Times noisy{{100}, {110}};
  EXPECT_FALSE(is_outrun(steady, steady));
  EXPECT_FALSE(is_outrun(Times{{120}, {101}}, steady));
  EXPECT_TRUE(is_outrun(Times{{102}, {103}}, steady));
  EXPECT_FALSE(is_outrun(Times{{102}, {103}}, noisy));
  EXPECT_TRUE(is_outrun(Times{{106}, {107}}, noisy));
}

}  // namespace
}  // namespace lw::microbench
