// Making a run's trials from its seed, and comparing what comes out.
#pragma once

#include <cstdint>
#include <functional>

#include <lanewise/validators/plan.hpp>

namespace lw::validators {

/// `count` trials of `run`, from number `first` on. Each depends on the seed, the form, the run and its number alone.
std::vector<Word> make_trials(const Harness& harness, const Run& run, std::uint64_t seed, int first, int count);

/// Calls `visit(first, trials)` on pieces small enough that memory stays bounded however long the run is.
void for_each_batch(const Harness& harness, const Run& run, std::uint64_t seed,
                    const std::function<void(int first, std::span<const Word> trials)>& visit);

/// Output element number `index`.
reference::Bits output_element(const Setup& setup, std::span<const Word> words, std::size_t index);

struct Difference {
  std::size_t count = 0;
  std::size_t first = 0;  ///< As an index of `output_element`.
};

/// Over the words that both have.
Difference compare(const Setup& setup, std::span<const Word> expected, std::span<const Word> got);

/// The first wrong element of one trial that has any.
formats::Mismatch first_mismatch(const Harness& harness, std::span<const Word> expected, std::span<const Word> got);

/// Trial number `index` of `words`, which holds `words_each` for each.
inline std::span<const Word> trial_at(std::span<const Word> words, std::size_t index, std::size_t words_each) {
  return words.subspan(index * words_each, words_each);
}

}  // namespace lw::validators
