#include <lanewise/validators/run_ledger.hpp>

#include <algorithm>

#include <lanewise/formats/recording.hpp>
#include <lanewise/validators/trials.hpp>

namespace lw::validators {

void count_run(formats::Check& check, const Harness& harness, const Run& run) {
  const std::uint64_t elements = run.trials * harness.setup().output_elements();
  check.variants = std::max(check.variants, run.variant + 1);
  check.elements += elements;
  check.elements_by_inputs[name(run.inputs)] += elements;
}

void locate(formats::Failure& failure, const Harness& harness, const Run& run) {
  failure.variant = harness.setup().label;
  failure.inputs = name(run.inputs);
}

std::uint64_t digest_trials(std::uint64_t so_far, const Setup& setup, std::span<const Word> trials,
                            std::span<const Word> outputs) {
  for (std::size_t i = 0; i < trials.size() / setup.input_words; ++i) {
    so_far = formats::digest(so_far, trial_at(trials, i, setup.input_words));
    so_far = formats::digest(so_far, trial_at(outputs, i, setup.output_words));
  }
  return so_far;
}

}  // namespace lw::validators
