// A quick proof that a result holds just the right products, taken a whole tensor-core instruction at a time.
#pragma once

#include <unordered_map>

#include <lanewise/debug/judge/terms.hpp>

namespace lw::debug::detail {

class Prover {
 public:
  explicit Prover(const DeclaredProduct& product);

  /// The value that holds the sum's first products, if the result is right. Where this fails, it may be right anyway.
  std::optional<emulator::Origin> prove(int row, int col);

 private:
  /// One operand of an instruction, in which each k is one k of the matrix.
  struct Fragment {
    int matrix = -1;
    std::vector<int> lines;   ///< The matrix's line in each of its own, or -1.
    std::uint64_t order = 0;  ///< A hash of its ks in their order,
    std::uint64_t sum = 0;    ///< and one in any order, which adds up over instructions.
  };
  struct Pair {
    const Fragment* a = nullptr;
    const Fragment* b = nullptr;  ///< Null if the two do not go together.
    unsigned n = 0;
  };

  const Fragment& fragment(const emulator::Multiply& multiply, int operand);
  const Pair& pair(std::size_t multiply);
  /// The first operand of the instruction that made a node, if both give it the lines of D[row][col]; or null.
  const Fragment* right_fragment(const emulator::Node& node, int row, int col);
  [[nodiscard]] bool is_scale(const emulator::Node& node) const;

  const DeclaredProduct& p_;
  std::uint64_t whole_sum_ = 0;
  std::array<std::unordered_map<const emulator::Origin*, Fragment>, 2> fragments_;
  std::vector<Pair> pairs_;
  std::vector<emulator::Origin> open_;
};

/// What `Prover::prove` gives for each of these row-major places in D, worked out on every core.
std::vector<std::optional<emulator::Origin>> prove_all(const DeclaredProduct& product,
                                                       std::span<const std::size_t> places);

}  // namespace lw::debug::detail
