// The harnesses of matrix moves, cp.async and mbarriers.
#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <ranges>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/copy_sizes.hpp>
#include <lanewise/reference/moves.hpp>
#include <lanewise/validators/harness/harness.hpp>

namespace lw::validators {
namespace {

// ldmatrix, stmatrix and movmatrix, on rows scattered through shared memory.

using reference::Bits;

constexpr int shared_words = matrix_move_shared_bytes / 4;

Setup setup_for(const Form& form) {
  const int register_words = image_words(form, Operand::d);
  return {.form = form,
          .kernel = {"harness/move_kernels.cuh", "check_matrix_move<" + form_expression(form) + ">"},
          .input_words = warp_lanes + (form.family == Family::ldmatrix ? shared_words : register_words),
          .output_words = form.family == Family::stmatrix ? shared_words : register_words,
          .output_element_bits = bits(form.d),
          .shared_bytes = matrix_move_shared_bytes};
}

class MatrixMoveHarness final : public Harness {
 public:
  explicit MatrixMoveHarness(const reference::Model& model)
      : Harness(setup_for(model.form)),
        layouts_(model.layouts),
        d_(model.form, Operand::d, model.layouts[Operand::d]) {}

  void generate(InputClass /*inputs*/, support::Random& random, std::span<Word> trial) const override {
    std::array<Word, matrix_move_shared_bytes / chunk_bytes> rows{};
    std::iota(rows.begin(), rows.end(), 0);
    random.shuffle<Word>(rows);
    for (int lane = 0; lane < warp_lanes; ++lane) trial[lane] = rows.at(lane) * chunk_bytes;
    random.fill(trial.subspan(warp_lanes));
  }

  void expect(std::span<const Word> trial, std::span<Word> out) const override {
    const Form& form = setup().form;
    const std::span<const Word> data = trial.subspan(warp_lanes);
    std::vector<Bits> elements(d_.elements());
    if (form.family == Family::stmatrix) {
      elements = d_.unpack(data);
      for (std::size_t i = 0; i < elements.size(); ++i) {
        std::memcpy(&bytes_of(out)[trial[places_[i].lane] + places_[i].bit / 8], &elements[i], bits(form.d) / 8);
      }
      return;
    }
    if (form.family == Family::movmatrix) {
      elements = reference::Placement(form, Operand::a, layouts_[Operand::a]).unpack(data);
    } else {
      for (std::size_t i = 0; i < elements.size(); ++i) {
        elements[i] = reference::element_in_row(form, bytes_of(data).subspan(trial[places_[i].lane]), places_[i].bit);
      }
    }
    d_.pack(elements, out);
  }

  [[nodiscard]] Mismatch describe(std::size_t index, Bits expected, Bits got) const override {
    if (setup().form.family == Family::stmatrix) return Harness::describe(index, expected, got);
    return describe_register(layouts_[Operand::d], index, expected, got);
  }

 private:
  FormLayouts layouts_;
  reference::Placement d_;
  std::vector<reference::RowPlace> places_ = reference::row_places(setup().form);
};

}  // namespace

Harnesses detail::matrix_move_harnesses(const reference::Model& model) {
  Harnesses harnesses;
  harnesses.push_back(std::make_unique<MatrixMoveHarness>(model));
  return harnesses;
}

namespace {

// cp.async of each size, whole, with a source size, and with ignore-src.

using Orders = std::array<CopyOrder, std::size_t{cp_async_groups} * warp_lanes>;
constexpr int source_bytes = 1024;

Setup setup_for(const Form& form, int bytes, CpAsyncMode mode) {
  constexpr std::array<const char*, cp_async_modes> modes{"", " with src-size", " with ignore-src"};
  return {.form = form,
          .label = fmt::format("{} bytes{}", bytes, modes.at(static_cast<std::size_t>(mode))),
          .kernel = {"harness/copy_kernels.cuh", "check_cp_async<" + form_expression(form) + ">"},
          .choice = {.branch = static_cast<int>(mode), .bytes = bytes},
          .input_words = (sizeof(Orders) + source_bytes) / 4,
          .output_words = cp_async_groups * cp_async_part_bytes / 4,
          .output_element_bits = 8,
          .shared_bytes = cp_async_groups * cp_async_part_bytes};
}

class CpAsyncHarness final : public Harness {
 public:
  CpAsyncHarness(const Form& form, int bytes, CpAsyncMode mode)
      : Harness(setup_for(form, bytes, mode)), bytes_(bytes), mode_(mode) {}

  void generate(InputClass /*inputs*/, support::Random& random, std::span<Word> trial) const override {
    random.fill(trial);
    Orders orders{};
    std::vector<int> places(cp_async_part_bytes / bytes_);
    std::iota(places.begin(), places.end(), 0);
    for (int i = 0; i < std::ssize(orders); ++i) {
      if (i % warp_lanes == 0) random.shuffle<int>(places);
      CopyOrder& order = orders.at(i);
      order.from = random.below(source_bytes / bytes_) * bytes_;
      order.to = i / warp_lanes * cp_async_part_bytes + places[i % warp_lanes] * bytes_;
      order.bytes = bytes_;
      if (mode_ == CpAsyncMode::source_bytes) order.bytes = random.between(0, bytes_);
      if (mode_ == CpAsyncMode::ignore_source && random.one_in(2)) order.bytes = 0;
    }
    std::memcpy(trial.data(), orders.data(), sizeof orders);
  }

  void expect(std::span<const Word> trial, std::span<Word> out) const override {
    Orders orders{};
    std::memcpy(orders.data(), trial.data(), sizeof orders);
    const auto source = bytes_of(trial).subspan(sizeof orders);
    for (const CopyOrder& order : orders) {
      const auto written = reference::cp_async_bytes(source.subspan(order.from, order.bytes));
      std::copy_n(written.begin(), bytes_, &bytes_of(out)[order.to]);
    }
  }

 private:
  int bytes_;
  CpAsyncMode mode_;
};

}  // namespace

Harnesses detail::cp_async_harnesses(const Form& form) {
  Harnesses harnesses;
  for (const int bytes : std::views::reverse(copy_sizes)) {
    for (int mode = 0; mode < cp_async_modes && copies(form, bytes); ++mode) {
      harnesses.push_back(std::make_unique<CpAsyncHarness>(form, bytes, static_cast<CpAsyncMode>(mode)));
    }
  }
  return harnesses;
}

namespace {

// The mbarrier forms only show their effect together, so each runs scripts of them all, richest in its own operation.

constexpr std::array arrivals{BarrierOp::arrive, BarrierOp::arrive_remote, BarrierOp::arrive_expect_tx};
constexpr int step_words = sizeof(BarrierObservations) / sizeof(Word);

class BarrierHarness final : public Harness {
 public:
  explicit BarrierHarness(const Form& form)
      : Harness({.form = form,
                 .kernel = {"harness/move_kernels.cuh", "check_barrier"},
                 .input_words = round_up<int>(sizeof(BarrierScript), chunk_bytes) / sizeof(Word),
                 .output_words = step_words * barrier_steps,
                 .threads = 1,
                 .blocks = barrier_blocks,
                 .shared_bytes = barrier_copy_bytes + sizeof(DoubleWord),
                 .polls_a_copy = true}) {}

  void generate(InputClass /*inputs*/, support::Random& random, std::span<Word> trial) const override {
    const BarrierOp own = setup().form.barrier_op;
    const bool own_arrives = !is_one_of(own, BarrierOp::init, BarrierOp::try_wait_parity);
    BarrierScript script{.count = static_cast<Word>(random.between(1, 3))};
    for (Word& op : script.ops) {
      op = static_cast<Word>(own_arrives && random.one_in(2) ? own : arrivals.at(random.below(arrivals.size())));
    }
    std::memcpy(trial.data(), &script, sizeof script);
  }

  void expect(std::span<const Word> trial, std::span<Word> out) const override {
    BarrierScript script{};
    std::memcpy(&script, trial.data(), sizeof script);
    // try_wait passes for the parity that the current phase lacks.
    const auto observation = [count = script.count](Word arrived) { return arrived / count % 2 == 0 ? 2U : 1U; };
    for (std::size_t step = 0; step < barrier_steps; ++step) {
      const bool awaits_bytes = static_cast<BarrierOp>(script.ops[step]) == BarrierOp::arrive_expect_tx;
      const BarrierObservations seen{.after_arrival = observation(awaits_bytes ? step : step + 1),
                                     .after_copy = observation(step + 1)};
      std::memcpy(&out[step_words * step], &seen, sizeof seen);
    }
  }

  [[nodiscard]] Mismatch describe(std::size_t index, reference::Bits expected, reference::Bits got) const override {
    Mismatch mismatch = Harness::describe(index, expected, got);
    mismatch.element = fmt::format("the parities that try_wait passes after arrival {}", index / step_words + 1);
    return mismatch;
  }
};

}  // namespace

Harnesses detail::barrier_harnesses(const Form& form) {
  Harnesses harnesses;
  harnesses.push_back(std::make_unique<BarrierHarness>(form));
  return harnesses;
}

}  // namespace lw::validators
