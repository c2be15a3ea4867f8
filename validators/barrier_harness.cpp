// The mbarrier forms only show their effect together, so each runs scripts of them all, richest in its own operation.
#include <fmt/core.h>
#include <array>

#include <lanewise/validators/harness.hpp>

namespace lw::validators {
namespace {

constexpr std::array arrivals{BarrierOp::arrive, BarrierOp::arrive_remote, BarrierOp::arrive_expect_tx};

class BarrierHarness final : public Harness {
 public:
  explicit BarrierHarness(const Form& form)
      : Harness({.form = form,
                 .kernel = {"barrier_kernel.cuh", "check_barrier"},
                 .input_words = round_up(1 + barrier_steps, 4),
                 .output_words = 2 * barrier_steps,
                 .threads = 1,
                 .blocks = 2,
                 .shared_bytes = 2 * chunk_bytes}) {}

  void generate(InputClass /*inputs*/, Random& random, std::span<Word> trial) const override {
    const BarrierOp own = setup().form.barrier_op;
    const bool own_arrives = !is_one_of(own, BarrierOp::init, BarrierOp::try_wait_parity);
    trial[0] = random.between(1, 3);
    for (Word& op : trial.subspan(1, barrier_steps)) {
      op = static_cast<Word>(own_arrives && random.one_in(2) ? own : arrivals.at(random.below(arrivals.size())));
    }
  }

  void expect(std::span<const Word> trial, std::span<Word> out) const override {
    // Bit p says that try_wait passes for parity p, which it does for the parity that the current phase lacks.
    const auto observation = [count = trial[0]](Word arrived) { return arrived / count % 2 == 0 ? 2U : 1U; };
    for (std::size_t step = 0; step < barrier_steps; ++step) {
      const bool awaits_bytes = static_cast<BarrierOp>(trial[1 + step]) == BarrierOp::arrive_expect_tx;
      out[2 * step] = observation(awaits_bytes ? step : step + 1);
      out[2 * step + 1] = observation(step + 1);
    }
  }

  [[nodiscard]] formats::Mismatch describe(std::size_t index, reference::Bits expected,
                                           reference::Bits got) const override {
    formats::Mismatch mismatch = Harness::describe(index, expected, got);
    mismatch.element = fmt::format("the parities that try_wait passes after arrival {}", index / 2 + 1);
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
