#include <gtest/gtest.h>

#include <lanewise/fragments/banks.cuh>
#include <lanewise/fragments/layouts.cuh>
#include <lanewise/ptx_atoms/lookup.hpp>

namespace lw {
namespace {

template <class Address>
int count(AccessKind kind, int bytes, Address address) {
  WarpAccess access{kind, bytes};
  for (int lane = 0; lane < warp_lanes; ++lane) access.address[lane] = address(lane);
  return wavefronts(access);
}

TEST(Banks, WordsConflictByTheStridesFactorsOfTwo) {
  for (const auto& [words, expected] : {std::pair{0, 1}, {1, 1}, {2, 2}, {3, 1}, {12, 4}, {32, 32}, {33, 1}}) {
    EXPECT_EQ(count(AccessKind::load, 4, [&](int lane) { return 4 * words * lane; }), expected) << words;
  }
  EXPECT_EQ(count(AccessKind::store, 1, [](int lane) { return lane; }), 1);
}

TEST(Banks, WideAccessesConflictOnlyWithinAPhase) {
  EXPECT_EQ(count(AccessKind::load, 16, [](int lane) { return lane % 8 * 16 + lane / 8 * 1024; }), 4);
  EXPECT_EQ(count(AccessKind::load, 8, [](int lane) { return lane * 16; }), 4);
}

TEST(Banks, OnlyLoadsMergePhasesWhenNeighboursShareAnAddress) {
  const auto pairs = [](int lane) { return lane / 2 * 16; };
  EXPECT_EQ(count(AccessKind::load, 16, pairs), 2);
  EXPECT_EQ(count(AccessKind::store, 16, pairs), 4);
}

constexpr Layout a = layout_of(Geometry{Role::a, 16, 16, 16});
static_assert(conflict_free(a, shared_tile(64, 64, Type::bf16).swizzled(128)));
static_assert(!conflict_free(a, shared_tile(64, 64, Type::bf16)));

TEST(Banks, FragmentsNeedPaddingOrASwizzleInEitherOrder) {
  for (const Order order : {Order::row, Order::col}) {
    const SharedTile tile = shared_tile(64, 64, Type::f16, order);
    EXPECT_FALSE(conflict_free(a, tile));
    EXPECT_FALSE(conflict_free(a, tile.padded(32)));
    EXPECT_TRUE(conflict_free(a, tile.padded(16)));
    for (const int bytes : {16, 32, 64, 128}) EXPECT_TRUE(conflict_free(a, tile.swizzled(bytes))) << bytes;
  }
}

TEST(Banks, AccumulatorsMoveInPairsAndSoNeedWiderPadding) {
  const Layout d = layout_of(parse_form("m64n24k16.f16"), Operand::d);
  const SharedTile tile = shared_tile(64, 96, Type::f32);
  EXPECT_FALSE(conflict_free(d, tile.padded(16)));
  EXPECT_TRUE(conflict_free(d, tile.padded(32)));
}

}  // namespace
}  // namespace lw
