#include <gtest/gtest.h>
#include <cmath>

#include <lanewise/arrays/array.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/text.hpp>

#include "helpers/paths.hpp"

namespace lw::arrays {
namespace {

using namespace std::string_literals;

std::vector<double> values(const Array& array) {
  std::vector<double> all(array.items.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = array.value(i);
  return all;
}

std::string refusal(const std::string& bytes) {
  try {
    is_npy(bytes) ? parse_npy(bytes) : parse_array_text(bytes);
  } catch (const BadInput& error) {
    return error.what();
  }
  return "accepted";
}

TEST(PlainText, DecodesWhatEditorsSave) {
  EXPECT_EQ(support::plain_text("\xef\xbb\xbfm\r\nn\rk"), "m\nn\nk");
  EXPECT_EQ(support::plain_text("\xff\xfem\0\r\0\n\0\x3d\xd8\x00\xde"s), "m\n😀");
  EXPECT_EQ(support::plain_text("\xfe\xff\0m"s), "m");
  EXPECT_EQ(support::plain_text("m\0n\0"s), "mn");
  EXPECT_EQ(support::plain_text("\xb5s −1\xa0\x1b[31mx"), "µs -1 x");
  EXPECT_THROW(support::plain_text("mn\0k"s), BadInput);
}

TEST(Utf8Text, ChangesNothingButTheEncoding) {
  EXPECT_EQ(support::utf8_text("\xef\xbb\xbf−\r\n"), "−\r\n");
  EXPECT_EQ(support::utf8_text("\xff\xfe\x12\x22\r\0"s), "−\r");
}

TEST(ArrayText, ReadsOneMatrixHoweverItIsPrinted) {
  for (const char* text : {
           "1 -2.5 3\n4 5 6",
           "1,-2.5,3,\r\n\r\n4, 5, 6,\r\n,,,\r\n",
           "sep=;\nx;y;z\n1;-2.5;3\n4;5;6\n",
           "Matrix A (2 x 3), run 7\ncol 0\tcol 1\tcol 2\n1.0e0\t-2.5\t+3\n4\t5\t6\ndone in 3 ms",
           "seed: 42\nrow 0: 1 -2.5 3\nrow 1: 4 5 6",
           "\"1\",\"-2.5\",\"3\"\n\"4\",\"5\",\"6\"",
           "# 9 9 9\n1 -2.5 3 # 9\n4 5 6 // 9",
           ",0,1,2\n0,1,-2.5,3\n1,4,5,6",
           "     0    1    2\n0  1.0 -2.5  3.0\n1  4.0  5.0  6.0",
           "| x | y | z |\n|---|---|---|\n| 1 | -2.5 | 3 |\n| 4 | 5 | 6 |",
           "A [2 x 3]\n1 -2.5 3\n4 5 6",
           "[[ 1.  -2.5\n   3. ]\n [ 4.   5.   6. ]]",
           "array([[1., -2.5, 3.],\n [4., 5., 6.]], shape=(2, 3), dtype=float16)",
           "torch.Size([2, 3])\ntensor([[1., -2.5, 3.],\n [4., 5., 6.]], device='cuda:0', grad_fn=<MmBackward0>)",
           "float a[2][3] = {{1.0f, -0x1.4p1f, 3}, /* 9 */ {4, 5, 6},};",
           "[1, -2.5, 3], [4, 5, 6]",
           "A = [1 -2.5 3; 4 5 6];",
           "[1, -2.5, 3]\n[np.float32(4.0), 5, 6]",
           "Using device 0: H100 80GB\nM=2 N=3 K=16\n1 -2.5 3\n4 5 6\nElapsed: 0.012 ms\n1.5 TFLOP/s\nTest FAILED",
           "[0] starting\n[INFO] grid (1, 1, 1)\n1 -2.5 3\n4 5 6\n[12.5 s] done",
           "12:00:01,123 INFO 1 -2.5 3\n12:00:01,124 INFO 4 5 6",
           "0: 1 -2.5 3\n0: 4 5 6",
           "app-1  | 1 -2.5 3\napp-1  | 4 5 6",
           "[1,0]<stdout>:1 -2.5 3\n[1,0]<stdout>:4 5 6",
           "line 10 of 12: 4 5 6\nline 9 of 12: 1 -2.5 3",
           "(1, -2.5, 3)\n(4, 5, 6)\n\n[2 rows x 3 columns]",
           "row 0: cpu 9 9 9 gpu 1 -2.5 3\nrow 1: cpu 9 9 9 gpu 4 5 6",
           "2 3\n1 -2.5 3\n4 5 6",
           "0,1,2\n1.0,-2.5,3.0\n4.0,5.0,6.0",
           ",0,1,2\n1,4,5,6\n0,1,-2.5,3",
           "row 1: 4 5 6\nrow 0: 1 -2.5 3",
           "row1,4,5,6\nrow0,1,-2.5,3",
           "[3] 4 5 6\n[0] 1 -2.5 3",
           "     [,1] [,2] [,3]\n[1,]    1 -2.5    3\n[2,]    4    5    6",
           "D[1][2] = 6 D[1][1] = 5 D[1][0] = 4\nD[0][0] = 1 D[0][1] = -2.5 D[0][2] = 3\nD[0][0] = 1",
           "D(1,1)=1\nD(2,1)=4\nD(1,2)=-2.5\nD(2,2)=5\nD(1,3)=3\nD(2,3)=6",
           "col=0 row=1 v=4\ncol=0 row=0 v=1\ncol=1 row=1 v=5\ncol=1 row=0 v=-2.5\ncol=2 row=1 v=6\ncol=2 row=0 v=3",
           "j,i,value\n0,0,1\n0,1,4\n1,0,-2.5\n1,1,5\n2,0,3\n2,1,6",
           R"(pid (0, 0, 0) idx (0, 0) d: 1
pid (0, 0, 0) idx (1, 0) d: 4
pid (0, 0, 0) idx (0, 1) d: -2.5
pid (0, 0, 0) idx (1, 1) d: 5
pid (0, 0, 0) idx (0, 2) d: 3
pid (0, 0, 0) idx (1, 2) d: 6)",
           "Columns 1 to 2\n1 -2.5\n4 5\n\nColumn 3\n3\n6\n[ CUDAFloatType{2,3} ]",
           "1.0e+02 *\n0.01 -0.025 0.03\n0.04 0.05 0.06",
       }) {
    ASSERT_EQ(refusal(text), "accepted") << text;
    const Array array = parse_array_text(text);
    EXPECT_EQ(array.shape, (Axes{2, 3})) << text;
    EXPECT_EQ(values(array), (std::vector<double>{1, -2.5, 3, 4, 5, 6})) << text;
  }
}

TEST(ArrayText, KeepsBatchesPatternsAndSpecialValues) {
  EXPECT_EQ(parse_array_text("[[[1 2]]\n\n [[3 4]]]").shape, (Axes{2, 1, 2}));
  EXPECT_EQ(parse_array_text("0xFFFFFFFFFFFFFFFF 0"), (Array{Array::Kind::unsigned_integer, 8, {1, 2}, {~0ULL, 0}}));
  EXPECT_EQ(values(parse_array_text("1.125;2\n100.000;0.500")), (std::vector<double>{1.125, 2, 100, 0.5}));
  const std::vector<double> special = values(parse_array_text("-nan -inf Infinity -0"));
  EXPECT_TRUE(std::isnan(special[0]));
  EXPECT_EQ(special[1], -INFINITY);
  EXPECT_EQ(special[2], INFINITY);
  EXPECT_TRUE(std::signbit(special[3]));
}

TEST(ArrayText, TellsLabelsFromDataByTheExpectedShape) {
  EXPECT_EQ(values(parse_array_text("0 1 2\n3 4 5\n6 7 8", {2, 3})), (std::vector<double>{3, 4, 5, 6, 7, 8}));
  EXPECT_EQ(values(parse_array_text("1 7 8\n0 5 6", {2, 2})), (std::vector<double>{5, 6, 7, 8}));
  EXPECT_EQ(values(parse_array_text("0 1 6\n0 0 5", {1, 2})), (std::vector<double>{5, 6}));
  EXPECT_EQ(parse_array_text("0 1 2\n3 4 5\n6 7 8").shape, (Axes{3, 3}));
  EXPECT_EQ(parse_array_text("0 1 2\n0.5 1.5 2.5", {2, 3}).shape, (Axes{2, 3}));
}

TEST(ArrayText, TakesTheSideThatIsAskedFor) {
  const char* text = "D[1] expected=2 got=0 diff=2\nD[0] expected=1 got=0.5 diff=0.5";
  EXPECT_EQ(values(parse_array_text(text)), (std::vector<double>{0.5, 0}));
  EXPECT_EQ(values(parse_array_text(text, {.side = ExpectedShape::Side::reference})), (std::vector<double>{1, 2}));
  EXPECT_NE(refusal("D[0] x=1 z=2\nD[1] x=3 z=4").find("holds both"), std::string::npos);
  std::string unindexed;
  for (int i = 0; i < 8; ++i) unindexed += "got=0 want=1\n";
  EXPECT_NE(refusal(unindexed).find("both a result and its reference"), std::string::npos);
}

TEST(ArrayText, ReadsHexadecimalWithoutItsPrefixAndWideIntegersExactly) {
  using Items = std::vector<std::uint64_t>;
  EXPECT_EQ(parse_array_text("3f800000 40000000\nbf800000 3e320000").items,
            (Items{0x3f800000, 0x40000000, 0xbf800000, 0x3e320000}));
  EXPECT_EQ(parse_array_text("bf16 at 3fa2\n1000 2000 3000").items, (Items{1000, 2000, 3000}));
  EXPECT_EQ(parse_array_text("9007199254740993 -2").items, (Items{9007199254740993, ~std::uint64_t{1}}));
}

TEST(ArrayText, NamesWhatIsAmbiguousOrDamaged) {
  const std::pair<std::string, const char*> cases[] = {
      {"1,5;2,5\n3,5;4,5", "decimal comma"},
      {"1,5 2,5", "decimal comma"},
      {"\"1,234.5\",2", "thousands"},
      {"[[1 2 ... 9]\n [1 2 ... 9]]", "set_printoptions"},
      {"1 2\n...\n3 4", "set_printoptions"},
      {"1 2 3\n4 5", "line 2 has 2 numbers"},
      {"1,2,3\n4,,6", "line 2 has an empty cell"},
      {"#DIV/0!,2,3,4\n5,6,7,8", "'#DIV/0!'"},
      {"1 kg,2,3,4\n5,6,7,8", "'1 kg'"},
      {"1 2\nNA 4", "'NA'"},
      {"933;2.218\n-3.518;4", "line 1 has '2.218', whose point could be a thousands"},
      {"c0,c10,c2\n1,2,3", "out of order"},
      {"[[null, 2], [3, 4]]", "'null'"},
      {"[[\"n/a\", 2, 3, 4], [5, 6, 7, 8]]", "n/a"},
      {"1 2\nNA NA\n3 4", "'NA'"},
      {"1 2\nfrom out/*.txt\n3 4", "line 2 opens a /* comment"},
      {"[1 2]\n...\n[3 4]", "set_printoptions"},
      {"1 2 3\n4 5x 6", "'5x'"},
      {"[[1 2]\n[3]]", "line 2"},
      {"[[1 2]\n[3 4]", "never closed"},
      {"[1 2]\n3 4", "outside the brackets"},
      {"D[0][0] = 1\nD[0][1] = 2\nD[1][0] = 3", "no value for [1][1]"},
      {"D[0] = 1\nD[1] = 2\nD[0] = 3", "lines 1 and 3 give [0] different values"},
      {"A[0] = 1\nA[1] = 2\nD[0] = 3\nD[1] = 4", "both 'a' and 'd'"},
      {"   0    1  \\\n0  1.5  2.5\n\n   2    3\n0  3.5  4.5", "to_string"},
      {"0x3c00 1.5", "mixes"},
      {"only words", "no rows"},
      {std::string(100, '[') + "1", "too deeply"},
  };
  for (const auto& [text, cause] : cases) EXPECT_NE(refusal(text).find(cause), std::string::npos) << refusal(text);
}

TEST(Npy, ReadsWhatItWritesAndRefusesEveryTruncation) {
  const Array array{Array::Kind::floating, 2, {2, 1, 2}, {0x3c00, 0xc000, 0x7c00, 1}};
  const std::string bytes = to_npy(array);
  EXPECT_EQ(parse_npy(bytes), array);
  EXPECT_EQ(bytes.size(), 128 + 8);
  for (std::size_t size = 0; size < bytes.size(); ++size) EXPECT_THROW(parse_npy(bytes.substr(0, size)), BadInput);
}

TEST(Npy, ADamagedHeaderNeverCrashes) {
  const std::string bytes = to_npy({Array::Kind::signed_integer, 4, {2, 2}, {1, 2, 3, 4}});
  int refused = 0;
  for (std::size_t i = 6; i < 80; ++i) {
    for (const char c : "'(),:9-\xff") {
      std::string changed = bytes;
      changed[i] = c;
      refused += refusal(changed) != "accepted" ? 1 : 0;
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_NE(refusal(to_npy({.shape = {1ULL << 32, 1ULL << 32}})).find("cut short"), std::string::npos);
  EXPECT_NE(refusal(to_npy({.shape = {0, 1ULL << 40}})).find("past the limit"), std::string::npos);
}

TEST(ArrayFiles, ContentAndNotNameSaysWhetherValuesWerePrinted) {
  const testing::TemporaryFolder folder;
  const Array array = parse_array_text("0.5 1.25\n");
  save_array(folder.path() / "binary.out", array);
  support::write_file_atomically(folder.path() / "text.npy", to_array_text(array));
  for (const auto& [file, printed] : {std::pair{"binary.out", false}, {"text.npy", true}}) {
    EXPECT_EQ(read_array_file(folder.path() / file).printed, printed) << file;
  }
}

}  // namespace
}  // namespace lw::arrays
