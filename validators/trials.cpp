#include <lanewise/validators/trials.hpp>

#include <algorithm>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/reference/words.hpp>

namespace lw::validators {

using reference::Bits;

std::vector<Word> make_trials(const Harness& harness, const Run& run, std::uint64_t seed, int first, int count) {
  const Setup& setup = harness.setup();
  const std::size_t words = setup.input_words;
  const Random of_run =
      Random(seed).fork(spelling(setup.form)).fork(run.variant).fork(static_cast<std::uint64_t>(run.inputs));
  std::vector<Word> trials(count * words);
  for (int i = 0; i < count; ++i) {
    Random random = of_run.fork(first + i);
    harness.generate(run.inputs, random, std::span(trials).subspan(i * words, words));
  }
  return trials;
}

void for_each_batch(const Harness& harness, const Run& run, std::uint64_t seed,
                    const std::function<void(int first, std::span<const Word> trials)>& visit) {
  constexpr int batch_words = 1 << 20;
  const int batch = std::max(1, batch_words / (harness.setup().input_words + harness.setup().output_words));
  for (int first = 0, count = 0; first < run.trials; first += count) {
    count = std::min(batch, run.trials - first);
    visit(first, make_trials(harness, run, seed, first, count));
  }
}

Bits output_element(const Setup& setup, std::span<const Word> words, std::size_t index) {
  return reference::get_bits(words, index * setup.output_element_bits, setup.output_element_bits);
}

Difference compare(const Setup& setup, std::span<const Word> expected, std::span<const Word> got) {
  const std::size_t words = std::min(expected.size(), got.size());
  Difference difference;
  if (std::ranges::equal(expected.first(words), got.first(words))) return difference;
  for (std::size_t i = 0; i < words * 32 / setup.output_element_bits; ++i) {
    if (output_element(setup, expected, i) != output_element(setup, got, i) && difference.count++ == 0) {
      difference.first = i;
    }
  }
  return difference;
}

formats::Mismatch first_mismatch(const Harness& harness, std::span<const Word> expected, std::span<const Word> got) {
  const Setup& setup = harness.setup();
  const std::size_t index = compare(setup, expected, got).first;
  return harness.describe(index, output_element(setup, expected, index), output_element(setup, got, index));
}

}  // namespace lw::validators
