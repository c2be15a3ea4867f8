#include <gtest/gtest.h>

#include <lanewise/formats/lane_dump.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats {
namespace {

TEST(LaneDump, ReadsTablesAndPrintedLines) {
  for (const char* text : {"lane,d0,d1\n0,1,-2\n1,3,4", "\"0\",\"1\",\"-2\"\n\"1\",\"3\",\"4\"",
                           "T1: (3, 4)\nT0: (1, -2)", "thread (0): 1,-2\nthread (1): 3,4"}) {
    EXPECT_EQ(parse_lane_dump(text, 2, 2), (std::vector<double>{1, -2, 3, 4})) << text;
  }
}

TEST(LaneDump, DoesNotGuess) {
  for (const char* text : {"0: 1,5 2,5\n1: 3,5 4,5", "0,1,(2)\n1,3,4", "lane,d1,d0\n0,2,1\n1,4,3"}) {
    EXPECT_FALSE(parse_lane_dump(text, 2, 2)) << text;
  }
  EXPECT_THROW(parse_lane_dump("lane,d0\n0,7\n1,8", 2, 2), BadInput);
}

}  // namespace
}  // namespace lw::formats
