#include <lanewise/microbench/wrong_answer.hpp>

#include <fmt/core.h>

namespace lw::microbench {

void require_words(std::span<const Word> got, std::span<const Word> expected) {
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Word wanted = expected[i % expected.size()];
    if (got[i] != wanted) {
      throw WrongAnswer(
          fmt::format("word {} of the output is {:#010x}, and the reference gives {:#010x}", i, got[i], wanted));
    }
  }
}

}  // namespace lw::microbench
