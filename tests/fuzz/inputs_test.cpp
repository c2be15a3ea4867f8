// The fuzzers' seeds and finds, without the fuzzer.
#include <gtest/gtest.h>

#include <lanewise/support/files.hpp>

#include "helpers/paths.hpp"
#include "targets.hpp"

namespace lw::testing {
namespace {

TEST(FuzzInputs, EachIsReadRightlyUnlessItsNameSaysThatItIsRefused) {
  for (const FuzzTarget& target : fuzz_targets()) {
    int accepted = 0;
    for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/fuzz/inputs") / target.name)) {
      SCOPED_TRACE(entry.path().string());
      const bool accepts = target.accepts(support::read_file(entry.path()));
      EXPECT_NE(accepts, entry.path().filename().string().starts_with("refused-"));
      accepted += accepts ? 1 : 0;
    }
    EXPECT_GT(accepted, 0) << target.name;
  }
}

}  // namespace
}  // namespace lw::testing
