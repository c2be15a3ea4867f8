#include <gtest/gtest.h>

#include <lanewise/formats/shapes.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats {
namespace {

TEST(Shapes, ReadsTablesAsPeopleWriteThem) {
  for (const char* text : {"m,n,k\n1,2,3\n", "\xef\xbb\xbfM;N;K\r\n1;2;3\r\n\r\n", "# mine, all\n 1  2  3 # one\n",
                           "layer,k,n,m\n\"up, gate\",3,2,1", "name\tm\tn\tk\nthe first\t1\t2\t3", "1x2x3\n",
                           "| m | n | k |\n|--:|---|---|\n| 1 | 2 | 3 |\n", ",m,n,k\n0,1,2,3\n"}) {
    EXPECT_EQ(parse_shapes(text, "list"), (std::vector<Shape>{{1, 2, 3}})) << text;
  }
}

TEST(Shapes, NamesTheLineThatIsWrong) {
  for (const char* text : {"m,n,k\n1,2\n", "m,n,k\n1,-2,3", "m,n,k\n1,2.5,3", "\nm,n\n", "1 2 3\n1 2 99999999999"}) {
    try {
      parse_shapes(text, "list");
      ADD_FAILURE() << text;
    } catch (const BadInput& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("list, line 2,")) << error.what();
    }
  }
  EXPECT_THROW(parse_shapes("m,n,k\n", "list"), BadInput);
}

TEST(Shapes, ReadsExtents) {
  EXPECT_EQ(parse_extents("128x256x64", 3, "--block"), (std::vector{128, 256, 64}));
  for (const char* text : {"", "1x2", "1xx2", "1x2x3x4", "ax2x3"}) EXPECT_THROW(parse_extents(text, 3, ""), BadInput);
}

}  // namespace
}  // namespace lw::formats
