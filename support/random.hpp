#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include <lanewise/ptx_atoms/split_mix.cuh>

namespace lw::support {

/// Recordings hold seeds rather than inputs, so the sequence must be the same
/// on every platform, which the standard library's distributions do not promise.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() { return split_mix_scramble(state_ += split_mix_step); }

  int below(int bound) { return static_cast<int>((next() >> 32) * static_cast<std::uint64_t>(bound) >> 32); }
  int between(int least, int most) { return least + below(most - least + 1); }
  bool one_in(int odds) { return below(odds) == 0; }

  void fill(std::span<Word> words) {
    for (Word& word : words) word = static_cast<Word>(next());
  }

  template <class T>
  void shuffle(std::span<T> values) {
    for (std::size_t i = values.size(); i > 1; --i) std::swap(values[i - 1], values[below(static_cast<int>(i))]);
  }

  /// An independent sequence for each key.
  [[nodiscard]] Random fork(std::uint64_t key) const { return Random(Random(state_ ^ Random(key).next()).next()); }
  [[nodiscard]] Random fork(std::string_view key) const {
    Random forked = *this;
    for (const char letter : key) forked = forked.fork(static_cast<unsigned char>(letter));
    return forked;
  }

 private:
  std::uint64_t state_;
};

}  // namespace lw::support
