#include <gtest/gtest.h>
#include <set>

#include <lanewise/fragments/descriptor.cuh>
#include <lanewise/fragments/matrix_move_for.cuh>
#include <lanewise/ptx_atoms/lookup.hpp>

namespace lw {
namespace {

constexpr Layout a16{.slot = {col(1)}, .reg = {row(8), col(8)}, .lane = {col(2), col(4), row(1), row(2), row(4)}};
static_assert(a16(5, 3, 1) == Coord{9, 11});
static_assert(a16.owner({9, 11}) == Place{5, 3, 1});
static_assert(layout_of(form_named<"m16n8k16.bf16">(), Operand::a) == a16);

void expect_exact_cover(const Geometry& g, const Layout& layout) {
  EXPECT_EQ(layout.lane.size, lanes(g));
  EXPECT_EQ(layout.reg.size, registers(g));
  EXPECT_EQ(layout.slot.size * g.bits, register_bits(g));
  std::vector<int> holders(std::size_t{1} * g.matrices * g.rows * g.cols);
  layout.each([&](Place, Coord at) {
    ASSERT_TRUE(at.row < g.rows && at.col < g.cols && at.matrix < g.matrices);
    ++holders.at((at.matrix * g.rows + at.row) * g.cols + at.col);
  });
  EXPECT_EQ(std::ranges::count(holders, 1), std::ssize(holders));
}

TEST(Layouts, EachCoversItsMatrixExactlyUnderEverySelector) {
  std::vector<std::pair<Geometry, Layout>> seen;
  for (const Form& form : catalogue()) {
    const int choices = is_block_scaled(form) ? 16 : selector_count(form);
    for (int i = 0; i < choices; ++i) {
      Immediates immediates{.selector = i % selector_count(form)};
      if (is_block_scaled(form)) immediates = {0, false, false, {i % 4, i / 4 % 2}, {i % 4, i / 4}};
      if (is_multiply(form) && !takes(form, immediates)) continue;
      for (int index = 0; index < operand_count; ++index) {
        const Geometry g = geometry(form, static_cast<Operand>(index));
        const std::pair entry(g, layout_of(g, immediates));
        if (g.role == Role::none || std::ranges::find(seen, entry) != seen.end()) continue;
        seen.push_back(entry);
        SCOPED_TRACE(spelling(form) + " " + name(static_cast<Operand>(index)));
        expect_exact_cover(g, entry.second);
      }
    }
  }
  EXPECT_GT(seen.size(), 150U);
}

TEST(Layouts, SelectorsChooseDisjointLanes) {
  const Form form = parse_form("sp.m16n8k16.f16");
  std::multiset<int> lanes_used;
  for (int selector = 0; selector < selector_count(form); ++selector) {
    layout_of(form, Operand::metadata, {.selector = selector}).each([&](Place place, Coord) {
      if (place.slot == 0) lanes_used.insert(place.lane);
    });
  }
  for (int lane = 0; lane < warp_lanes; ++lane) EXPECT_EQ(lanes_used.count(lane), 1U) << lane;
}

TEST(Descriptors, HaveTheBitsOfTheIsa) {
  const Descriptor descriptor{
      .start = 0x1230, .leading_offset = 16, .stride_offset = 1024, .base_offset = 5, .swizzle_bytes = 128};
  EXPECT_EQ(descriptor.encode(), 0x400a'0040'0001'0123U);
  for (const auto& [bytes, mode] : {std::pair{16, 0U}, {32, 3U}, {64, 2U}, {128, 1U}}) {
    const Descriptor other{.start = 32, .leading_offset = 4096, .stride_offset = 256, .swizzle_bytes = bytes};
    EXPECT_EQ(other.encode() >> 62, mode);
    EXPECT_EQ(Descriptor::decode(other.encode()), other);
  }
}

TEST(Descriptors, ReadWhatTheirTileHolds) {
  constexpr int base = 2048;
  for (int choice = 0; choice < 16; ++choice) {
    const Operand operand = choice % 2 == 0 ? Operand::a : Operand::b;
    const Order order = choice / 2 % 2 == 0 ? Order::row : Order::col;
    const SharedTile tile = shared_tile(128, 128, Type::bf16, order).swizzled(16 << choice / 4);
    for (int k0 = 0; k0 < 128; k0 += 16) {
      const auto coord = [&](int mn, int k) { return operand == Operand::a ? Coord{mn, k} : Coord{k, mn}; };
      const Descriptor descriptor = descriptor_of(tile, operand, base, coord(0, k0));
      for (int i = 0; i < 128 * 16; i += 7) {
        ASSERT_EQ(descriptor.bit_address(major_of(tile, operand), 16, i / 16, i % 16),
                  8 * (base + tile.offset(coord(i / 16, k0 + i % 16))))
            << choice;
      }
    }
  }
}

TEST(MatrixMoves, TransIsChosenWhereKIsNotContiguous) {
  const Form mma = parse_form("m16n8k16.f16");
  const auto chosen = [&](Operand operand, Order order) {
    const Geometry g = geometry(mma, operand);
    return matrix_move_for(Family::ldmatrix, g, shared_tile(64, 64, Type::f16, order), registers(g));
  };
  EXPECT_EQ(chosen(Operand::a, Order::row), parse_form("ldmatrix.x4"));
  EXPECT_EQ(chosen(Operand::a, Order::col), parse_form("ldmatrix.x4.trans"));
  EXPECT_EQ(chosen(Operand::b, Order::col), parse_form("ldmatrix.x2"));
  EXPECT_EQ(chosen(Operand::b, Order::row), parse_form("ldmatrix.x2.trans"));

  const Geometry bytes = geometry(parse_form("m16n8k32.s8"), Operand::b);
  EXPECT_TRUE(moves_as_matrices(bytes, shared_tile(64, 64, Type::s8, Order::col)));
  EXPECT_FALSE(moves_as_matrices(bytes, shared_tile(64, 64, Type::s8, Order::row)));
  EXPECT_FALSE(moves_as_matrices(bytes, shared_tile(64, 64, Type::s8, Order::col).padded(4)));
}

}  // namespace
}  // namespace lw
