#include <gtest/gtest.h>

#include <lanewise/arrays/shapes.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::arrays {
namespace {

TEST(Shapes, ReadsTablesAsPeopleWriteThem) {
  for (const char* text : {"m,n,k\n1,2,3\n", "\xef\xbb\xbfM;N;K\r\n1;2;3\r\n\r\n", "# mine, all\n 1  2  3 # one\n",
                           "layer,k,n,m\n\"up, gate\",3,2,1", "name\tm\tn\tk\nthe first\t1\t2\t3", "1x2x3\n",
                           "| m | n | k |\n|--:|---|---|\n| 1 | 2 | 3 |\n", ",m,n,k\n0,1,2,3\n"}) {
    EXPECT_EQ(parse_shapes(text, "list").shapes, (std::vector<Shape>{{1, 2, 3}})) << text;
  }
}

TEST(Shapes, PassesOverTitlesAndBrackets) {
  using namespace std::string_literals;
  for (const std::string& text : std::vector<std::string>{
           "Layers of model 7, by size\n\nm,n,k\n1,2,3\n,,\n4,5,6\n", "My GEMM shapes\n\n1 2 3\n4\t5\t6\n",
           "sep=;\r\nm;n;k\r1;2;3\r4;5;6",
           "\xff\xfe"
           "1\0 \0"
           "2\0 \0"
           "3\0\n\0"
           "4\0 \0"
           "5\0 \0"
           "6\0"s,
           "m,n,k\n1,2,3\nk,n,m\n6,5,4", "M x N x K\n1 x 2 x 3\n4X5X6", "1.0 2.000000e+00 3\n4 5 6",
           "   m  n  k\n0  1  2  3\n1  4  5  6", "m n k name\n1 2 3 up 1\n4 5 6 down 1", "| 1 | 2 | 3 |\n| 4 | 5 | 6 |",
           "[[1 2 3]\n [4 5 6]]", "```csv\n1,2,3\n4,5,6\n```", "(1, 2, 3),\n(4, 5, 6),",
           "shapes = [\n  (1, 2, 3),  # 7\n  (4, 5, 6),\n]",
           "tensor([[1, 2, 3],\n        [4, 5, 6]], device='cuda:0', dtype=torch.int32)",
           "(k, n, m)\n{3, 2, 1}, {6, 5, 4}", "name,m,n,k\n(1) up,1,2,3\n[2] down,4,5,6"}) {
    EXPECT_EQ(parse_shapes(text, "list").shapes, (std::vector<Shape>{{1, 2, 3}, {4, 5, 6}})) << text;
  }
}

TEST(Shapes, AHeaderInACommentCounts) {
  for (const char* text :
       {"# m k n\n1 3 2", "#M,K,N\n1,3,2", "# k, n, m\n3 2 1", "# MxKxN\n1x3x2", "# Columns: (m, k, n)\n1;3;2",
        "# layer k m n\nup 3 1 2", "# m k n\n# for a small model\n[(1, 3, 2)]", "# k n m\nm n k\n1 2 3",
        "# k is deep, m is short and n is wide\n1 2 3", "# A is m x k, and B is k x n\n1 2 3"}) {
    EXPECT_EQ(parse_shapes(text, "list").shapes, (std::vector<Shape>{{1, 2, 3}})) << text;
  }
}

TEST(Shapes, NamesTheColumnsThatItIgnores) {
  using Names = std::vector<std::string>;
  EXPECT_EQ(parse_shapes(",Batch,m,n,k,dtype\n0,8,1,2,3,f16", "list").ignored_columns, (Names{"batch", "dtype"}));
  EXPECT_EQ(parse_shapes("# batch m n k\n8 1 2 3", "list").ignored_columns, Names{"batch"});
}

TEST(Shapes, NamesWhatIsAmbiguous) {
  const std::pair<const char*, const char*> cases[] = {
      {"m,n,k\n16,384,2,3", "thousands separators"},
      {"m;n;k\n1.000;2;3", "'1.000' for m"},
      {"m;n;k\n4,096;2;3", "'4,096' for m"},
      {"name m n k\nlayer 1 2 3 4", "names in quotes"},
      {"depth,rows,cols\n1,2,3", "no column named m"},
      {"m,n,k,K\n1,2,3,4", "two columns named k"},
      {"name,m,n,k\nup,1,2,3\nTotal,1,2,3", "a total"},
      {"#DIV/0!,2,3\n4,5,6", "'#div/0!' for m"},
      {"8,1,2,3\n8,4,5,6", "4 cells"},
      {"1,2\n4,5,6", "2 cells"},
      {"4k,2,3\n4,5,6", "'4k' for m"},
      {"[[1 2 3]\n ...\n [4 5 6]]", "left out"},
      {"[[1, 2, 3],\n [4, 5, 6", "cut short"},
      {"[(1, 2, 3, 4)]", "4 items"},
      {"(1, 2, 3)\n4, 5, 6", "outside"},
  };
  for (const auto& [text, cause] : cases) {
    try {
      parse_shapes(text, "list");
      ADD_FAILURE() << text;
    } catch (const BadInput& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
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
  EXPECT_EQ(support::parse_extents("128x256x64", 3, "--block"), (std::vector{128, 256, 64}));
  for (const char* text : {"", "1x2", "1xx2", "1x2x3x4", "ax2x3"})
    EXPECT_THROW(support::parse_extents(text, 3, ""), BadInput);
}

}  // namespace
}  // namespace lw::arrays
