// The mbarrier forms only show their effect together, so each runs scripts of them all, richest in its own operation.
#include <fmt/core.h>
#include <array>
#include <cstring>

#include <lanewise/validators/harness.hpp>

namespace lw::validators {
namespace {

constexpr std::array arrivals{BarrierOp::arrive, BarrierOp::arrive_remote, BarrierOp::arrive_expect_tx};
constexpr int step_words = sizeof(BarrierObservations) / sizeof(Word);

class BarrierHarness final : public Harness {
 public:
  explicit BarrierHarness(const Form& form)
      : Harness({.form = form,
                 .kernel = {"barrier_kernel.cuh", "check_barrier"},
                 .input_words = round_up<int>(sizeof(BarrierScript), chunk_bytes) / sizeof(Word),
                 .output_words = step_words * barrier_steps,
                 .threads = 1,
                 .blocks = barrier_blocks,
                 .shared_bytes = barrier_copy_bytes + sizeof(DoubleWord)}) {}

  void generate(InputClass /*inputs*/, Random& random, std::span<Word> trial) const override {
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

  [[nodiscard]] formats::Mismatch describe(std::size_t index, reference::Bits expected,
                                           reference::Bits got) const override {
    formats::Mismatch mismatch = Harness::describe(index, expected, got);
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
