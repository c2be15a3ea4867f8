#include <lanewise/validators/executor.hpp>

#include <algorithm>

namespace lw::validators {

std::vector<reference::Image> run_raw(Executor& executor, const MultiplyHarness& harness,
                                      std::span<const reference::RawOperands> operands) {
  constexpr std::size_t words_in_a_launch = std::size_t{1} << 24;
  const std::size_t in = harness.setup().input_words;
  const std::ptrdiff_t out = harness.setup().output_words;
  std::vector<reference::Image> images;
  while (!operands.empty()) {
    const std::size_t count = std::min(operands.size(), words_in_a_launch / in);
    std::vector<Word> trials(count * in);
    for (std::size_t i = 0; i < count; ++i) harness.write(operands[i], std::span(trials).subspan(i * in, in));
    const std::vector<Word> words = executor.run(harness, trials).words;
    for (auto first = words.begin(); first != words.end(); first += out) images.emplace_back(first, first + out);
    operands = operands.subspan(count);
  }
  return images;
}

std::vector<std::vector<reference::Bits>> run_logical(Executor& executor, const MultiplyHarness& harness,
                                                      std::span<const reference::Matrices> operands) {
  const std::vector<Word> words = executor.run(harness, harness.pack(operands)).words;
  const std::size_t out = harness.setup().output_words;
  std::vector<std::vector<reference::Bits>> results;
  results.reserve(operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    results.push_back(harness.evaluator().unpack_d(std::span(words).subspan(i * out, out)));
  }
  return results;
}

}  // namespace lw::validators
