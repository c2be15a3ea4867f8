// Exported layouts against the layouts themselves, and a block's map against our own GEMM in the emulator.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>
#include <numeric>

#include <lanewise/gemm/plan.hpp>
#include <lanewise/inspect/forms/notation.hpp>
#include <lanewise/inspect/forms/tcgen05_layout.hpp>
#include <lanewise/inspect/maps/block.hpp>
#include <lanewise/ptx_atoms/tcgen05/catalogue.hpp>
#include <lanewise/runtime/buffer.hpp>
#include <lanewise/support/text.hpp>
#include <lanewise/validators/harness/emulated_gpu.hpp>

namespace lw::inspect {
namespace {

using support::Json;

/// Every layout that some form has, once.
std::vector<OperandLayout> distinct_layouts() {
  std::vector<OperandLayout> all;
  const auto add = [&](const OperandLayout& one) {
    const auto same = [&](const OperandLayout& other) {
      return one.operand == other.operand && one.rows == other.rows && one.cols == other.cols &&
             one.layout == other.layout;
    };
    if (std::ranges::none_of(all, same)) all.push_back(one);
  };
  for (const Form& form : catalogue()) {
    for (const Operand operand : reference::operands_of(form))
      add(operand_layout(form, operand, layout_of(form, operand)));
  }
  for (const tcgen05::Form& form : tcgen05::catalogue()) {
    if (moves_registers(form)) add(register_layout(form));
  }
  return all;
}

/// What a CuTe mode makes of `index`, which keeps only what the mode's size did not take.
int cute_offset(const Json& shape, const Json& stride, int& index) {
  if (shape.is_number()) return std::exchange(index, index / shape.get<int>()) % shape.get<int>() * stride.get<int>();
  int offset = 0;
  for (std::size_t i = 0; i < shape.size(); ++i) offset += cute_offset(shape[i], stride[i], index);
  return offset;
}

int cute_size(const Json& shape) {
  int size = 1;
  for (const Json& extent : shape.flatten()) size *= extent.get<int>();
  return size;
}

TEST(Exports, EveryCuteLayoutEvaluatesToTheMap) {
  int evaluated = 0;
  for (const OperandLayout& one : distinct_layouts()) {
    const Layout& layout = one.layout;
    Exported found = exported(one, Notation::cute);
    int elements = 0;
    layout.each([&](Place, Coord) { ++elements; });
    const bool full = elements == layout.lane.size * layout.reg.size * layout.slot.size;
    ASSERT_EQ(found.refusal.empty(), full);
    if (!full) continue;
    SCOPED_TRACE(found.text);
    std::ranges::replace(found.text, '(', '[');
    std::ranges::replace(found.text, ')', ']');
    std::ranges::replace(found.text, ':', ',');
    const Json parsed = Json::parse('[' + found.text + ']');
    ASSERT_EQ(cute_size(parsed[0]), elements);
    ASSERT_EQ(cute_size(parsed[0][0]), layout.lane.size);
    int wrong = 0;
    layout.each([&](Place place, Coord at) {
      int index = place.lane + layout.lane.size * (place.reg * layout.slot.size + place.slot);
      const int offset = cute_offset(parsed[0], parsed[1], index);
      const int within = offset % (one.rows * one.cols);
      const bool is_b = is_one_of(one.operand, Operand::b, Operand::scale_b);
      const Coord got =
          is_b ? Coord{within / one.cols, within % one.cols} : Coord{within % one.rows, within / one.rows};
      wrong += got + matrix(offset / (one.rows * one.cols)) == at ? 0 : 1;
    });
    ASSERT_EQ(wrong, 0);
    ++evaluated;
  }
  EXPECT_GT(evaluated, 150);
}

TEST(Exports, EveryTritonLayoutEvaluatesToTheMap) {
  int evaluated = 0;
  for (const OperandLayout& one : distinct_layouts()) {
    const Layout& layout = one.layout;
    const Exported found = exported(one, Notation::triton);
    const bool expressible =
        std::has_single_bit(static_cast<unsigned>(one.cols)) && exported(one, Notation::cute).refusal.empty();
    ASSERT_EQ(found.refusal.empty(), expressible);
    if (!expressible) continue;
    const auto bases = [&](const char* open, const char* close) {
      return Json::parse(support::detail::between(found.text, open, close));
    };
    const Json axes[] = {bases("register = ", ", lane"), bases("lane = ", ", warp"), bases("warp = ", ", block")};
    ASSERT_EQ(axes[1].size(), 5);
    int wrong = 0;
    layout.each([&](Place place, Coord at) {
      const int indices[] = {place.reg * layout.slot.size + place.slot, place.lane % 32, place.lane / 32};
      Coord got;
      for (int axis = 0; axis < 3; ++axis) {
        for (int bit = 0; indices[axis] >> bit != 0; ++bit) {
          const Json& basis = axes[axis].at(bit);
          if ((indices[axis] >> bit & 1) != 0)
            got = got ^ (basis.size() == 3 ? Coord{basis[1], basis[2], basis[0]} : Coord{basis[0], basis[1]});
        }
      }
      wrong += got == at ? 0 : 1;
    });
    ASSERT_EQ(wrong, 0) << found.text;
    ++evaluated;
  }
  EXPECT_GT(evaluated, 80);
}

// In place of each sum, the thread stores its number, how many sums it has stored, and one element of the stage.
constexpr const char* telling_epilogue = R"(
__device__ unsigned stored[1024];
struct Tell {
  __device__ float operator()(float, float which) const {
    extern __shared__ unsigned short first_stage[];
    return __uint_as_float(threadIdx.x << 22 | stored[threadIdx.x]++ << 14 | first_stage[static_cast<int>(which)]);
  }
};
)";

struct MappedKernel {
  const char* pipeline;
  const char* form;
  Shape block;
  Shape warp;
  Order a_order;
  Order b_order;
  int first_warp;  ///< That multiplies.
};

void expect_the_kernel_follows_the_map(const MappedKernel& one) {
  const auto [m, n, k] = one.block;
  const validators::EmulatedGpu gpu({90}, 1, [](const emulator::Program&, const emulator::Run&) {});
  const gemm::Problem problem{
      .m = m,
      .n = n,
      .k = k,
      .type = Type::bf16,
      .a_order = one.a_order,
      .b_order = one.b_order,
      .out = Type::f32,
      .fusion = {.source = telling_epilogue, .epilogue = "Tell", .inputs = {{Type::f32, gemm::Spread::matrix}}}};
  const gemm::Plan plan(
      runtime::open_device(), problem,
      gemm::parse_choice(
          fmt::format("--pipeline {} --block {} --warp {} --stages 3 --cluster 1x1 --store direct --partition plain",
                      one.pipeline, gemm::shape_name(one.block), gemm::shape_name(one.warp))));
  // Each element of A and B holds its own number, and each of D asks for the 16 bits of the stage that have its.
  std::vector<std::uint16_t> numbers(std::size_t{1} * (m + n) * k);
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::size_t outputs = std::size_t{1} * m * n;
  std::vector<float> asked(round_up(numbers.size(), outputs));
  for (std::size_t i = 0; i < asked.size(); ++i) asked[i] = static_cast<float>(i % numbers.size());
  const runtime::Buffer<std::uint16_t> operands{std::span<const std::uint16_t>(numbers)};
  const runtime::Buffer<float> questions{std::span<const float>(asked)};
  const runtime::Buffer<std::uint32_t> d(asked.size());
  for (std::size_t first = 0; first < asked.size(); first += outputs) {
    plan.run({.a = operands.data(),
              .b = operands.data() + std::ptrdiff_t{m} * k,
              .d = d.data() + first,
              .inputs = {questions.data() + first}});
  }
  const std::vector<std::uint32_t> told = d.download();

  const BlockMap by_flags = block_map({.form = parse_form(one.form)}, {one.block, one.warp, one.a_order, one.b_order});
  for (const BlockMap& map : {by_flags, block_map(plan.config())}) {
    for (int i = 0; i < m * n; ++i) {
      const WarpPlace holder = map.warps.holders(Operand::d, {i / n, i % n}).at(0);
      ASSERT_EQ(told[i] >> 22, (one.first_warp + holder.warp) * warp_lanes + holder.place.lane) << i;
      ASSERT_EQ(told[i] >> 14 & 255, holder.place.reg) << i;
    }
    for (int number = 0; number < (m + n) * k; ++number) {
      const bool is_a = number < m * k;
      const SharedTile& tile = is_a ? map.a.tile : map.b.tile;
      const int first = is_a ? 0 : m * k;
      const Coord at = tile.coord((number - first) / tile.line_elements(), (number - first) % tile.line_elements());
      ASSERT_EQ(told[first + tile.offset(at) / 2] & 0x3fff, number);
    }
  }
}

TEST(BlockMap, IsWhatTheMmaKernelDoes) {
  expect_the_kernel_follows_the_map({"mma", "m16n8k16.bf16", {128, 128, 32}, {64, 32, 32}, Order::row, Order::row, 0});
}

TEST(BlockMap, IsWhatTheWgmmaKernelDoes) {
  // With a width in 32s, lanes would trade their sums before the epilogue sees them.
  expect_the_kernel_follows_the_map(
      {"wgmma", "m64n80k16.bf16", {128, 80, 64}, {64, 80, 64}, Order::col, Order::col, 4});
}

}  // namespace
}  // namespace lw::inspect
