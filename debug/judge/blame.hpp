// From a wrong value to the line that caused it.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include <lanewise/debug/judge/judge.hpp>

namespace lw::debug::detail {

/// The elements of D that share one fault, and the first of them.
struct BlameTally {
  int count = 0;
  int row = 0;
  int col = 0;
  TracedTerm term;
  std::string detail;

  /// True for the first.
  bool add(int at_row, int at_col, const TracedTerm& witness = {}) {
    if (count++ == 0) std::tie(row, col, term) = std::tie(at_row, at_col, witness);
    return count == 1;
  }
};

inline int line_of(const TracedTerm& term, int side) { return side == 0 ? term.factor[0].row : term.factor[1].col; }
inline int k_of(const TracedTerm& term, int side) { return side == 0 ? term.factor[0].col : term.factor[1].row; }

class Blame {
 public:
  explicit Blame(DeclaredProduct& product) : p_(product) {}

  /// Each term of D[row][col] belongs there, and `first` holds its first ones.
  void add_right(emulator::Origin first, int row, int col) { right_.push_back({{row, col}, first}); }
  /// `witness` is a term of `sum` that does not belong in D[row][col].
  void add_wrong(const Sum& sum, const TracedTerm& witness, int row, int col);
  /// On the buffer that most of the wrong elements point to. Call it once, after the last element.
  std::optional<BlamedFault> verdict();

 private:
  /// How an operand of one multiply is arranged.
  struct Arrangement {
    bool is_grid = true;  ///< Each line holds one line of the matrix, and each k one k.
    bool lines_in_order = true;
    bool k_in_order = true;
  };

  struct Displaced {
    int row;
    int col;
    TracedTerm term;
    bool with_own_c;
  };

  Arrangement arrangement(const TracedTerm& term, int side);
  std::tuple<bool, bool, bool, bool, int> k_suspicion(const Sum& sum, const TracedTerm& witness, int side);
  void settle_displaced();

  DeclaredProduct& p_;
  int depth_ = p_.buffer(p_.a).cols;
  std::map<std::pair<int, int>, Arrangement> arrangements_;
  std::vector<std::pair<std::pair<int, int>, emulator::Origin>> right_;
  std::vector<Displaced> displaced_;
  BlameTally mapping_[3];  ///< A, B and D.
};

}  // namespace lw::debug::detail

namespace lw::debug {

std::vector<BlamedFault> emulated_forms(const emulator::Program& program, const emulator::Run& run);

}  // namespace lw::debug
