// Single dot products whose answers follow from the published rules, or from public recordings.
#include <gtest/gtest.h>
#include <cmath>
#include <fstream>
#include <map>
#include <sstream>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/trace.hpp>
#include "helpers/paths.hpp"

namespace lw::reference {
namespace {

constexpr double inf = INFINITY;
using Values = std::vector<double>;

/// D[0][0] by the fast path, once the plain path has agreed.
Bits dot_bits(const Form& form, const Numerics& numerics, const std::vector<Bits>& a, const std::vector<Bits>& b,
              Bits c) {
  Matrices operands = zero_matrices(form);
  std::ranges::copy(a, operands.a.begin());
  for (std::size_t k = 0; k < b.size(); ++k) operands.b[k * form.shape.n] = b[k];
  operands.c[0] = c;
  const Bits result = multiply(form, numerics, operands)[0];
  EXPECT_EQ(result, accumulate(form, numerics, dot_product(form, operands, {})));
  return result;
}

std::vector<Bits> encoded(Type type, const Values& values) {
  std::vector<Bits> elements;
  for (const double value : values) elements.push_back(encode(type, value));
  return elements;
}

Bits dot(const char* text, int sm, const Values& a, const Values& b, double c = 0) {
  const Form form = parse_form(text);
  return dot_bits(form, numerics_for(form, {sm}), encoded(form.a, a), encoded(form.b, b), encode(form.c, c));
}

Bits f32(double value) { return encode(Type::f32, value); }
Bits f16(double value) { return encode(Type::f16, value); }
Bits f64(double value) { return encode(Type::f64, value); }

constexpr const char* half = "m16n8k16.f32.f16.f16.f32";
constexpr const char* all_half = "m16n8k16.f16.f16.f16.f16";
constexpr const char* brain = "m16n8k16.bf16";

TEST(Edges, AlignmentKeepsOneMoreBitOnHopperAndCutsMagnitudes) {
  const Values a{1, -1, -0x1.8p-12};
  const Values b{1, 1, 0x1p-12};
  EXPECT_EQ(dot(half, 80, a, b), f32(-0x1p-24));
  EXPECT_EQ(dot(half, 90, a, b), f32(-0x1.8p-24));
}

TEST(Edges, ProductsAreNotNormalised) {
  EXPECT_EQ(dot(half, 90, {1.5, -1.5, 0x1p-13}, {1.5, 1.5, 0x1p-12}), f32(0x1p-25));
  EXPECT_EQ(dot(half, 90, {2.25, -2.25, 0x1p-13}, {1, 1, 0x1p-12}), 0);
}

TEST(Edges, F32RoundsTowardZeroAndF16ToNearest) {
  EXPECT_EQ(dot(half, 90, {0x1.8p-12}, {0x1p-12}, 1), f32(1));
  EXPECT_EQ(dot(all_half, 90, {0x1.8p-11}, {1}, 1), f16(1 + 0x1p-10));
}

TEST(Edges, ASumCanExceed32Bits) {
  const Values almost_two(16, 2 - 0x1p-10);
  EXPECT_EQ(dot(half, 90, almost_two, almost_two, 1.5), f32(65.4375 + 0x1p-16));
  EXPECT_EQ(dot(half, 90, Values(16, 0x1p-10 - 2), almost_two, -1.5 - 0x1p-23), f32(-65.4375 - 0x1p-16));
}

TEST(Edges, AZeroDoesNotRaiseTheExponent) { EXPECT_EQ(dot(brain, 90, {0, 0x1p-40}, {0x1p100, 1}), f32(0x1p-40)); }

TEST(Edges, TheExponentHasAFloor) {
  // Sixteen terms of 2^-153 survive a floor of -133, whose unit is 2^-158, but one of -2^-159 does not.
  Values a(16, 0x1p-76);
  EXPECT_EQ(dot(brain, 90, a, Values(16, 0x1p-77)), 1);
  EXPECT_EQ(dot(brain, 90, {0x1p-74, -0x1p-80}, {0x1p-75, 0x1p-79}), 1);
  EXPECT_EQ(dot(brain, 90, {0x1p-74, -0x1p-80}, {0x1p-75, 0x1p-78}), 0);
}

TEST(Edges, ZeroResultsArePositive) {
  EXPECT_EQ(dot(half, 90, Values(16, -0.0), Values(16, 1), -0.0), 0);
  EXPECT_EQ(dot(all_half, 90, {-0x1p-14}, {0x1p-14}), 0);
}

TEST(Edges, OverflowAndNaN) {
  EXPECT_EQ(dot(brain, 90, {-0x1p127}, {2}), f32(-inf));
  EXPECT_EQ(dot(brain, 90, {0x1p127, -0x1p127}, {0x1p10, 0x1p10}), 0);
  EXPECT_EQ(dot(all_half, 90, {15}, {1}, 65504), f16(65504));
  EXPECT_EQ(dot(all_half, 90, {16}, {1}, 65504), f16(inf));
  EXPECT_EQ(dot(half, 90, {inf}, {0}), 0x7fffffff);
  EXPECT_EQ(dot(all_half, 90, {inf}, {1}, -inf), 0x7fff);
  const Form tf32 = parse_form("m16n8k8.tf32");
  EXPECT_EQ(dot_bits(tf32, numerics_for(tf32, {90}), {0x7f800001}, {f32(1)}, 0), f32(inf));
}

TEST(Edges, Fp8OnHopperDependsOnTheInstruction) {
  const Values a{256, 0x1p-6};
  const Values b{1, 1};
  EXPECT_EQ(dot("m16n8k32.e4m3", 90, a, b), f32(256 + 0x1p-6));
  EXPECT_EQ(dot("m64n8k32.e4m3", 90, a, b), f32(256));
  // mma.sync adds C last, to nearest; and k = 2 goes to its second pass, after the first has cancelled.
  EXPECT_EQ(dot("m16n8k32.e4m3", 90, {1.5}, {1}, 0x1p24), f32(0x1p24 + 2));
  EXPECT_EQ(dot("m16n8k16.e5m2", 90, {0x1p15, -0x1p15, 0x1p-14}, {1, 1, 1}), f32(0x1p-14));
  EXPECT_EQ(dot("m16n8k16.e5m2", 90, {0x1p15, 0x1p-14, -0x1p15}, {1, 1, 1}), 0);
}

TEST(Edges, QuadPairsWithoutTensorCores) {
  const char* wide = "m8n8k4.row.col.f32.f16.f16.f32";
  const char* narrow = "m8n8k4.row.col.f16.f16.f16.f16";
  const Values b{0x1p10, 1, 0x1p10, 1};
  EXPECT_EQ(dot(wide, 90, {0x1p15, 0, -0x1p15, 0.5}, b, 1), f32(1.5));
  EXPECT_EQ(dot(narrow, 90, {0x1p15, 0, -0x1p15, 0.5}, b, 1), 0);
  EXPECT_EQ(dot(wide, 90, Values(4, -0.0), b, -0.0), 0);
  EXPECT_EQ(dot(narrow, 90, Values(4, -0.0), b, -0.0), 0x8000);
}

TEST(Edges, F64IsAChainOfFmasInEachRounding) {
  const std::pair<const char*, Values> cases[] = {{"m8n8k4.f64.rn", {1 + 0x1p-52, -1 - 0x1p-52}},
                                                  {"m8n8k4.f64.rz", {1, -1}},
                                                  {"m8n8k4.f64.rm", {1, -1 - 0x1p-52}},
                                                  {"m8n8k4.f64.rp", {1 + 0x1p-52, -1}}};
  for (const auto& [form, results] : cases) {
    EXPECT_EQ(dot(form, 90, {0x1.8p-53}, {1}, 1), f64(results[0])) << form;
    EXPECT_EQ(dot(form, 90, {-0x1.8p-53}, {1}, -1), f64(results[1])) << form;
  }
}

TEST(Edges, F64NaNsFollowTheirParameters) {
  const Form form = parse_form("m8n8k4.f64");
  Numerics numerics = numerics_for(form, {90});
  const Bits signalling = 0x7ff0'0000'0000'0000;
  const auto result = [&](NanPayload order, bool quiets) {
    numerics.nan_payload = order;
    numerics.quiets_nan = quiets;
    return dot_bits(form, numerics, {signalling + 1}, {signalling + 2}, signalling + 3);
  };
  EXPECT_EQ(result(NanPayload::abc, false), signalling + 1);
  EXPECT_EQ(result(NanPayload::cab, true), signalling + 3 + (Bits{1} << 51));
  EXPECT_EQ(result(NanPayload::none, true), numerics.nan);
}

TEST(Edges, IntegersWrapOrClampOnce) {
  EXPECT_EQ(dot("m16n8k32.s8", 90, {1}, {1}, 0x7fffffff), 0x80000000);
  EXPECT_EQ(dot("m16n8k32.satfinite.s8", 90, {1}, {1}, 0x7fffffff), 0x7fffffff);
  EXPECT_EQ(dot("m16n8k32.satfinite.s8", 90, {-128}, {1}, -0x1p31), 0x80000000);
  EXPECT_EQ(dot("m16n8k32.satfinite.s8", 90, {5, -7}, {1, 1}, 0x7fffffff), 0x7ffffffd);
  EXPECT_EQ(dot("m16n8k32.s32.u8.s8.s32", 90, {255}, {-1}, 256), 1);
  EXPECT_EQ(dot("m8n8k128.b1.xor.popc", 90, {1, 1, 0}, {1, 0, 1}), 2);
  EXPECT_EQ(dot("m8n8k128.b1.and.popc", 90, {1, 1, 0}, {1, 0, 1}), 1);
}

TEST(Edges, SparseFormsIgnoreWhatTheyDoNotSelect) {
  EXPECT_EQ(dot("mma.sp.m16n8k16.f32.f16.f16.f32", 90, {1, 2, 3}, {1, 10, NAN, inf, 100}), f32(321));
}

TEST(Edges, TheExactSumRoundsOnce) {
  const Form form = parse_form("m8n8k4.f64");
  const DotProduct cancelling{{{0, f64(0x1p1000), f64(0x1p1000)},
                               {1, f64(-0x1p1000), f64(0x1p1000)},
                               {2, f64(-0x1p-53), f64(1)},
                               {3, f64(-0x1p-1074), f64(0x1p-1074)}},
                              f64(-1)};
  EXPECT_EQ(exact_sum(form, cancelling).rounded, f64(-1 - 0x1p-52));
}

/// A recording is a line of `key=value`, then one dot product a line, in hexadecimal.
std::map<std::string, std::string> header_of(std::istream& file) {
  std::string line;
  std::getline(file, line);
  std::istringstream words(line);
  std::map<std::string, std::string> header;
  for (std::string word; words >> word;) header[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  return header;
}

/// A file of Khattak and Mikaitis's recordings.
int replay(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::map<std::string, std::string> header = header_of(file);
  const std::map<std::string, int> sms{{"volta", 70}, {"ampere", 80}, {"ada", 89}, {"hopper", 90}, {"blackwell", 100}};
  const Arch arch{sms.at(header["arch"])};
  const int k = std::stoi(header["K"]);
  const auto form = std::ranges::find_if(catalogue(), [&](const Form& f) {
    return name(f.family) == header["instr"] && name(f.a) == header["in"] && f.b == f.a && name(f.d) == header["out"] &&
           f.c == f.d && f.shape.k >= k && supports(arch, f) && uses_quad_pairs(f) == (arch.sm == 70);
  });
  if (form == catalogue().end()) return -1;
  EXPECT_GE(basis_for(*form, arch), Basis::public_recordings) << path;

  int rows = 0;
  int mismatches = 0;
  for (std::string line; std::getline(file, line); ++rows) {
    std::istringstream fields(line);
    std::vector<Bits> row(2 * k + 2);
    for (Bits& field : row) fields >> std::hex >> field;
    const auto b = row.begin() + k;
    mismatches += dot_bits(*form, numerics_for(*form, arch), {row.begin(), b}, {b, b + k}, b[k]) != row.back() ? 1 : 0;
  }
  EXPECT_EQ(rows, std::stoi(header["rows"])) << path;
  return mismatches;
}

/// A file of tensor-mirror's outputs. Its rows also hold scale factors, and whole containers where `padding` is set.
int replay_rtx(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::map<std::string, std::string> header = header_of(file);
  const Arch arch{header["arch"] == "turing" ? 75 : 120};
  const bool padded = header.contains("padding");
  // sm_120 reads the two bits below a padded e2m1 too, which makes it an e2m3.
  const auto input = [&](const std::string& type) { return padded && type == "e2m1" ? "e2m3" : type; };
  const std::string b_type = input(header.contains("in_b") ? header["in_b"] : header["in"]);
  std::string text = header["shape"] + "." + header["out"] + "." + input(header["in"]) + "." + b_type;
  if (header.contains("kind")) text += ".kind::" + header["kind"];
  if (header.contains("scale")) text += ".scale_vec::" + header["S"] + "X." + header["scale"];
  const Form form = parse_form(text);
  EXPECT_GE(basis_for(form, arch), Basis::public_recordings) << path;

  const int scales = scales_per_row(form);
  const Numerics numerics = numerics_for(form, arch);
  int rows = 0;
  int mismatches = 0;
  for (std::string line; std::getline(file, line); ++rows) {
    std::istringstream fields(line);
    const auto next = [&](Type type) {
      Bits field = 0;
      fields >> std::hex >> field;
      return field & low_bits(bits(type));
    };
    Matrices operands = zero_matrices(form);
    const int b_step = form.shape.n;
    for (int k = 0; k < form.shape.k; ++k) operands.a[k] = next(form.a);
    for (int k = 0; k < form.shape.k; ++k) operands.b[k * b_step] = next(form.b);
    for (int i = 0; i < scales; ++i) operands.scale_a[i] = next(form.scale);
    for (int i = 0; i < scales; ++i) operands.scale_b[i * b_step] = next(form.scale);
    operands.c[0] = next(form.c);
    const Bits d = next(form.d);
    const bool agrees =
        multiply(form, numerics, operands)[0] == d && accumulate(form, numerics, dot_product(form, operands, {})) == d;
    mismatches += agrees && fields ? 0 : 1;
  }
  EXPECT_EQ(rows, std::stoi(header["rows"])) << path;
  return mismatches;
}

TEST(Recordings, ThoseOfTuringAndRtxBlackwellAreReproducedExactly) {
  const auto folder = testing::shared_path("blackwell/recordings");
  if (!folder) GTEST_SKIP() << "the public recordings are not beside this checkout";
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(*folder)) {
    if (!entry.path().filename().string().starts_with("rtx")) continue;
    EXPECT_EQ(replay_rtx(entry.path()), 0) << entry.path();
    ++files;
  }
  EXPECT_GT(files, 0);
}

TEST(PackedFp4, AGroupThatCancelsStillAlignsAndOneOfZerosDoesNot) {
  constexpr const char* mxf4 = "m16n8k64.kind::mxf4.f32.e2m1.e2m1.f32.ue8m0";
  constexpr double c = 0x1p-30 + 0x1p-40;
  EXPECT_EQ(dot(mxf4, 120, {1, -1}, {1, 1}, c), f32(0x1p-30));
  EXPECT_EQ(dot(mxf4, 120, {1, 0}, {0, 1}, c), f32(c));
}

TEST(Recordings, ThePublicOnesAreReproducedExactly) {
  const auto folder = testing::shared_path("recordings");
  if (!folder) GTEST_SKIP() << "the public recordings are not beside this checkout";
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(*folder)) {
    if (entry.path().extension() != ".txt") continue;
    EXPECT_EQ(replay(entry.path()), 0) << entry.path();
    ++files;
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace lw::reference
