// Bulk copies, and 2-D TMA with each swizzle and with boxes that hang over the tensor's edges.
#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cstring>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/reference/moves.hpp>
#include <lanewise/validators/harness/harness.hpp>

namespace lw::validators {
namespace {

constexpr int order_words = sizeof(CopyOrder) / 4;

// The tensor's rows end inside a 16-byte chunk, and it stops short of the trial's memory, so overruns show.
constexpr int tensor_rows = 20;
constexpr int tensor_row_bytes = 172;
constexpr int tensor_pitch = 192;
constexpr int box_rows = 16;
constexpr int unswizzled_box_bytes = 48;
static_assert((tensor_rows + 1) * tensor_pitch <= bulk_bytes);

struct Box {
  Type type = Type::none;
  int swizzle_bytes = 0;
  bool fill_nan = false;
};

TrialTensor tensor_for(const Form& form, const Box& box) {
  const int element_bytes = bits(box.type) / 8;
  const bool stores = form.direction == Direction::store;
  return {.map = {.type = box.type,
                  .rows = tensor_rows,
                  .cols = static_cast<std::size_t>(tensor_row_bytes / element_bytes),
                  .pitch_bytes = tensor_pitch,
                  .box_rows = box_rows,
                  .box_cols = (box.swizzle_bytes == 0 ? unswizzled_box_bytes : box.swizzle_bytes) / element_bytes,
                  .swizzle_bytes = box.swizzle_bytes,
                  .fill_nan = box.fill_nan},
          .in_output = stores,
          .offset_words = stores ? 0 : order_words};
}

Setup setup_for(const Form& form, int block_mask, const Box& box) {
  const int blocks = bulk_blocks(form);
  const char* const kernel = form.direction == Direction::load ? "check_bulk_load<" : "check_bulk_store<";
  Setup setup{.form = form,
              .kernel = {"harness/copy_kernels.cuh", kernel + form_expression(form) + ">"},
              .choice = {.value = block_mask},
              .input_words = order_words + bulk_bytes / 4,
              .output_words = blocks * bulk_bytes / 4,
              .output_element_bits = 8,
              .blocks = blocks,
              .shared_bytes = bulk_bytes + chunk_bytes};
  if (form.tensor_rank != 0) {
    setup.tensor = tensor_for(form, box);
    setup.label = fmt::format("{}, {}{}", name(box.type),
                              box.swizzle_bytes == 0 ? "no swizzle" : fmt::format("{}B swizzle", box.swizzle_bytes),
                              box.fill_nan ? ", NaN fill" : "");
  }
  if (form.multicast) setup.label += fmt::format("{}block mask {}", setup.label.empty() ? "" : ", ", block_mask);
  return setup;
}

class BulkCopyHarness final : public Harness {
 public:
  BulkCopyHarness(const Form& form, int block_mask, const Box& box) : Harness(setup_for(form, block_mask, box)) {}

  void generate(InputClass /*inputs*/, support::Random& random, std::span<Word> trial) const override {
    random.fill(trial);
    CopyOrder order{};
    if (const auto& tensor = setup().tensor) {
      // A box starts on a 16-byte boundary, and a store's may not start before the tensor.
      const SharedTile box = box_of(tensor->map);
      const int before = tensor->in_output ? 0 : 1;
      const int chunk = random.between(-before * box.line_bytes() / chunk_bytes, tensor_row_bytes / chunk_bytes);
      order.from = chunk * chunk_bytes * 8 / bits(box.type);
      order.to = random.between(-before * box_rows / 2, tensor_rows - 1);
      order.bytes = box.bytes();
    } else {
      constexpr int chunks = bulk_bytes / chunk_bytes;
      const int size = random.between(1, chunks / 2);
      order.from = random.between(0, chunks - size) * chunk_bytes;
      order.to = random.between(0, chunks - size) * chunk_bytes;
      order.bytes = size * chunk_bytes;
    }
    std::memcpy(trial.data(), &order, sizeof order);
  }

  void expect(std::span<const Word> trial, std::span<Word> out) const override {
    CopyOrder order{};
    std::memcpy(&order, trial.data(), sizeof order);
    const std::uint8_t* const source = bytes_of(trial).data() + sizeof order;
    for (std::ptrdiff_t block = 0; block < setup().blocks; ++block) {
      if ((setup().choice.value >> block & 1) == 0) continue;
      std::uint8_t* const destination = bytes_of(out).data() + block * bulk_bytes;
      if (const auto& tensor = setup().tensor) {
        copy_box(*tensor, order, source, destination);
      } else {
        std::copy_n(source + order.from, order.bytes, destination + order.to);
      }
    }
  }

 private:
  static SharedTile box_of(const runtime::TensorMap2d& map) {
    const SharedTile dense = shared_tile(map.box_rows, map.box_cols, map.type);
    return map.swizzle_bytes == 0 ? dense : dense.swizzled(map.swizzle_bytes);
  }

  static void copy_box(const TrialTensor& tensor, CopyOrder order, const std::uint8_t* source,
                       std::uint8_t* destination) {
    const SharedTile box = box_of(tensor.map);
    const int element_bytes = bits(box.type) / 8;
    const auto in_shared = [&](std::size_t in_box) {
      const int along = static_cast<int>(in_box) % box.line_bytes();
      return box.offset({static_cast<int>(in_box) / box.line_bytes(), along / element_bytes}) + along % element_bytes;
    };
    for (int i = 0; !tensor.in_output && i < box.bytes(); ++i) {
      destination[in_shared(i)] = reference::tma_fill(tensor.map.fill_nan, i);
    }
    const std::array<std::uint64_t, 2> strides{static_cast<std::uint64_t>(element_bytes), tensor_pitch};
    const std::array<std::uint32_t, 2> extents{static_cast<std::uint32_t>(tensor.map.cols), tensor_rows};
    const std::array<std::uint32_t, 2> sides{static_cast<std::uint32_t>(tensor.map.box_cols), box_rows};
    const std::array<std::int64_t, 2> origin{order.from, order.to};
    const Direction direction = tensor.in_output ? Direction::store : Direction::load;
    for (const reference::BoxRow& row : reference::box_rows({strides, extents, sides, origin}, direction)) {
      for (std::size_t i = 0; i < row.bytes; ++i) {
        if (tensor.in_output) {
          destination[row.in_tensor + i] = source[in_shared(row.in_box + i)];
        } else {
          destination[in_shared(row.in_box + i)] = source[row.in_tensor + i];
        }
      }
    }
  }
};

}  // namespace

Harnesses detail::bulk_copy_harnesses(const Form& form) {
  std::vector<Box> boxes(1);
  if (form.tensor_rank != 0) boxes = {{Type::bf16, 128}, {Type::u8, 64}, {Type::f32, 32}, {Type::f16, 0}};
  if (form.tensor_rank != 0 && form.direction == Direction::load) {
    boxes.push_back({Type::f16, 128, true});
    boxes.push_back({Type::f32, 0, true});
  }
  const int last_block = 1 << (bulk_blocks(form) - 1);
  const int every_block = 2 * last_block - 1;
  Harnesses harnesses;
  for (const Box& box : boxes) harnesses.push_back(std::make_unique<BulkCopyHarness>(form, every_block, box));
  if (form.multicast) harnesses.push_back(std::make_unique<BulkCopyHarness>(form, last_block, boxes.front()));
  return harnesses;
}

}  // namespace lw::validators
