#include <gtest/gtest.h>

#include <lanewise/arrays/lane_dump.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::arrays {
namespace {

TEST(LaneDump, ReadsTablesAndPrintedLines) {
  for (const char* text :
       {"lane,d0,d1\n0,1,-2\n1,3,4", "\"0\",\"1\",\"-2\"\n\"1\",\"3\",\"4\"", "T1: (3, 4)\nT0: (1, -2)",
        "thread (0): 1,-2\nthread (1): 3,4", "block (0,0,0) thread (1,0,0): 3 4\nblock (0,0,0) thread (0,0,0): 1 -2",
        "tid 33 f32: 3 4\ntid 32 f32: 1 -2\nM=16 N=8 K=16",
        "Thread 1:\n d0 = 3\n d1 = 4\nThread 0:\n d0 = 1\n d1 = -2\ntook 5 ms", "lane 0: d1=-2 d0=1\nlane 1: d1=4 d0=3",
        "lane 0 d[1] = -2\nlane 1 d[1] = 4\nlane 1 d[0] = 3\nlane 0 d[0] = 1",
        "lane 0 reg 1: -2\nlane 1 reg 1: 4\nlane 1 reg 0: 3\nlane 0 reg 0: 1"}) {
    const Array dump = parse_array_text(text, {2, 2, 2});
    ASSERT_EQ(dump.items.size(), 4U) << text;
    EXPECT_EQ((std::vector{dump.value(0), dump.value(1), dump.value(2), dump.value(3)}),
              (std::vector<double>{1, -2, 3, 4}))
        << text;
  }
}

TEST(LaneDump, DoesNotGuess) {
  for (const char* text : {"0: 1,5 2,5\n1: 3,5 4,5", "0,1,(2)\n1,3,4", "lane,d1,d0\n0,2,1\n1,4,3"}) {
    EXPECT_FALSE(parse_lane_dump(text, 2, 2)) << text;
  }
  EXPECT_THROW(parse_lane_dump("lane,d0\n0,7\n1,8", 2, 2), BadInput);
}

}  // namespace
}  // namespace lw::arrays
