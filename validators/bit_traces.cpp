#include <lanewise/validators/bit_traces.hpp>

#include <fmt/core.h>

#include <lanewise/validators/binary_digits.hpp>

namespace lw::validators::detail {

std::vector<int> trace_bits(Executor& executor, const Harness& harness, std::span<const Word> head, int& trial_count) {
  const int data_bits = 32 * (harness.setup().input_words - static_cast<int>(head.size()));
  const int coded = digits(data_bits);
  std::vector<Word> trials;
  for (int trial = 0; trial < coded + 2; ++trial) {
    trials.insert(trials.end(), head.begin(), head.end());
    for (int bit = 0; bit < data_bits; ++bit) {
      if (bit % 32 == 0) trials.push_back(0);
      if (trial > coded || has_digit(bit, trial)) trials.back() |= Word{1} << bit % 32;
    }
  }
  trial_count += coded + 2;
  const std::vector<Word> out = executor.run(harness, trials).words;
  const int words = harness.setup().output_words;
  std::vector<int> sources(std::size_t{32} * words);
  for (int bit = 0; bit < 32 * words; ++bit) {
    int code = 0;
    for (int trial = 0; trial < coded + 2; ++trial) {
      code |= static_cast<int>(out[trial * words + bit / 32] >> bit % 32 & 1) << trial;
    }
    sources[bit] = code >> coded == 0b10 ? code % (1 << coded) : -1;
  }
  return sources;
}

std::vector<int> trace_move(Executor& executor, const Form& form, int& trials) {
  std::vector<Word> addresses(warp_lanes);
  for (int lane = 0; lane < warp_lanes; ++lane) addresses[lane] = lane * chunk_bytes;
  return trace_bits(executor, *harnesses_for({form, {}, layouts_of(form)}).front(), addresses, trials);
}

std::vector<Coord> in_memory(const Places& places, std::span<const int> sources, int line_bits, int element_bits) {
  std::vector<Coord> elements(places.size());
  for (int i = 0; i < places.size(); ++i) {
    const int source = sources[std::size_t{1} * i * places.bits()];
    if (source < 0 || source % line_bits % element_bits != 0) {
      const auto [lane, reg, slot] = places.place(i);
      throw NoLayout(fmt::format("lane {}, register {}, slot {} is not a copy of any one element.", lane, reg, slot));
    }
    elements[i] = {source / line_bits, source % line_bits / element_bits};
  }
  return elements;
}

}  // namespace lw::validators::detail
