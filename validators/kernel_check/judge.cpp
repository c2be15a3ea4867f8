// D is judged by which products reach each element. So any order of k, either side of the multiply and any split of
// the sum are all right, and a wrong sum is found even where its value happens to be right.
#include <lanewise/validators/kernel_check/judge.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <set>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::validators::kernel_check {
namespace {

using formats::FindingKind;

/// How an operand of one multiply is arranged.
struct Arrangement {
  bool is_grid = true;  ///< Each line holds one line of the matrix, and each k one k.
  bool lines_in_order = true;
  bool k_in_order = true;
};

struct Tally {
  int count = 0;
  int row = 0;
  int col = 0;
  Term term;
  std::string detail;

  /// True for the first.
  bool add(int at_row, int at_col, const Term& witness = {}) {
    if (count++ == 0) std::tie(row, col, term) = std::tie(at_row, at_col, witness);
    return count == 1;
  }
};

int line_of(const Term& term, int side) { return side == 0 ? term.factor[0].row : term.factor[1].col; }
int k_of(const Term& term, int side) { return side == 0 ? term.factor[0].col : term.factor[1].row; }

std::string ranges_text(const std::vector<int>& counts, bool (*wanted)(int)) {
  std::string text;
  int runs = 0;
  for (int k = 0; k < std::ssize(counts); ++k) {
    if (!wanted(counts[k])) continue;
    const int first = k;
    while (k + 1 < std::ssize(counts) && wanted(counts[k + 1])) ++k;
    if (++runs > 4) return text + ", ...";
    text += (runs > 1 ? ", " : "") + (first == k ? std::to_string(k) : fmt::format("{}..{}", first, k));
  }
  return text;
}

std::vector<double> values_of(const emulator::Buffer& buffer) {
  std::vector<double> values;
  for (int i = 0; i < buffer.rows * buffer.cols; ++i) values.push_back(buffer.value(i / buffer.cols, i % buffer.cols));
  return values;
}

class Judge {
 public:
  explicit Judge(Product& product)
      : p_(product),
        d_(p_.buffer(p_.d)),
        depth_(p_.buffer(p_.a).cols),
        a_(values_of(p_.buffer(p_.a))),
        b_(values_of(p_.buffer(p_.b))) {
    for (int row = 0; row < d_.rows; ++row) {
      compute_row(row);
      for (int col = 0; col < d_.cols; ++col) {
        judge_element(row, col);
        wrong_values_ += is_close(row, col, false) ? 0 : 1;
      }
    }
  }

  void report(Judgement& judgement) {
    settle_displaced();
    judgement.wrong_values += wrong_values_;
    const auto* const worst = std::ranges::max_element(mapping_, {}, &Tally::count);
    const int culprit = std::array{p_.a, p_.b, p_.d}[worst - mapping_];
    if (worst->count > 0)
      judgement.verdicts.push_back(explain_mapping(p_, culprit, worst->row, worst->col, worst->term));
    if (wrong_c_.count > 0)
      judgement.verdicts.push_back(explain_mapping(p_, p_.c, wrong_c_.row, wrong_c_.col, wrong_c_.term));
    for (const auto& [tally, buffer] :
         {std::pair{&incomplete_, incomplete_buffer_}, {&c_count_, p_.c}, {&unwritten_, p_.d}, {&unequal_, p_.d}}) {
      if (tally->count == 0) continue;
      const Site store = p_.stored_at(tally->row, tally->col);
      emulator::Fault fault{.site = tally->term.site != emulator::no_site ? tally->term.site : store,
                            .related = {store},
                            .buffer = buffer};
      if (!p_.run.stores[p_.d].sites.empty() && fault.site == emulator::no_site)
        fault.site = std::ranges::min(p_.run.stores[p_.d].sites);
      fault.message = fmt::format("{} {} ({} of D's {} elements.)", p_.text({p_.d, tally->row, tally->col}),
                                  tally->detail, tally->count, expected_.size());
      judgement.verdicts.push_back({fault, compare_numbers(d_, expected_, tally->row, tally->col)});
    }
    const char* intent = p_.c < 0 ? "D = A x B" : "D = A x B + C";
    judgement.covered.push_back(
        by_value_ == 0 ? fmt::format("Judged all {} elements against {}, by which products reach each, and by value.",
                                     expected_.size(), intent)
                       : fmt::format("Judged {}, but {} of its {} elements by value alone, for these inputs: they pass "
                                     "through arithmetic that is not followed.",
                                     intent, by_value_, expected_.size()));
  }

 private:
  void compute_row(int row) {
    const std::size_t first = expected_.size();
    expected_.resize(first + d_.cols);
    magnitudes_.assign(d_.cols, 0);
    squares_.assign(d_.cols, 0);
    for (int k = 0; k <= depth_; ++k) {
      for (int col = 0; col < d_.cols; ++col) {
        const double term = k < depth_ ? a_[std::size_t{1} * row * depth_ + k] * b_[std::size_t{1} * k * d_.cols + col]
                            : p_.c < 0 ? 0
                                       : p_.buffer(p_.c).value(row, col);
        expected_[first + col] += term;
        magnitudes_[col] += std::abs(term);
        squares_[col] += term * term;
      }
    }
  }

  /// Where the products are known to be right, the bound is the worst that rounding can do. Otherwise it is a few
  /// times the likely error, so that a wrong term still shows.
  [[nodiscard]] bool is_close(int row, int col, bool proven) const {
    const double want = expected_[std::size_t{1} * row * d_.cols + col];
    const double got = d_.value(row, col);
    const double ulp = std::ldexp(1.0, -p_.run.least_precision);
    const double bound = proven ? ulp * (depth_ + 4) * magnitudes_[col]
                                : 2 * ulp * (std::abs(want) + std::sqrt(squares_[col] * (1 + depth_ / 16.0)));
    const bool is_integer = !is_float(d_.type.format);
    const double least = is_integer ? 0 : std::ldexp(1.0, least_exponent());
    const bool wraps = is_integer && proven && std::abs(want) >= std::ldexp(1.0, d_.type.bits - 1);
    return got == want || std::abs(got - want) <= bound + least || wraps || (proven && !std::isfinite(want));
  }

  void judge_value(int row, int col, bool proven) {
    if (is_close(row, col, proven) || !unequal_.add(row, col)) return;
    const double want = expected_[std::size_t{1} * row * d_.cols + col];
    const double got = d_.value(row, col);
    unequal_.detail = fmt::format(
        "is {}, not {}. {}", got, want,
        !proven ? "It passes through arithmetic other than sums of products; look for a stray factor, sign or constant."
        : std::isfinite(got) ? "The right products reach it; look for a wrong sign extension or a saturation."
                             : "The right products reach it, but the sum overflows: accumulate in a wider type.");
  }

  /// The exponent of the least step that D's type takes.
  [[nodiscard]] int least_exponent() const {
    return 2 - (1 << (info(d_.type.format).exponent_bits - 1)) - info(d_.type.format).fraction_bits;
  }

  void judge_element(int row, int col) {
    if (p_.stored_at(row, col) == emulator::no_site) {
      if (unwritten_.add(row, col))
        unwritten_.detail = "is never stored. Check the store's index and guard, and that --grid and --block cover D.";
      return;
    }
    const Sum& sum = p_.sum_at(row, col);
    if (!sum.followed) {
      ++by_value_;
      if (!sum.faulty) judge_value(row, col, false);
      return;
    }
    const auto wrong = std::ranges::find_if(sum.terms.rbegin(), sum.terms.rend(), [&](const Term& term) {
      return term.factor[0] != Element{p_.a, row, k_of(term, 1)} ||
             term.factor[1] != Element{p_.b, k_of(term, 0), col} || k_of(term, 0) >= depth_;
    });
    if (wrong != sum.terms.rend()) return blame(sum, *wrong, row, col);
    if (!sum.terms.empty()) right_[{row, col}] = sum.terms.back().node;
    const bool complete = judge_addends(sum, row, col) && !sum.faulty && judge_depth(sum, row, col);
    if (complete) judge_value(row, col, true);
  }

  bool judge_addends(const Sum& sum, int row, int col) {
    int count = 0;
    for (const Element addend : sum.addends) {
      if (addend == Element{p_.c, row, col}) {
        ++count;
      } else if (addend.buffer == p_.c) {
        wrong_c_.add(row, col, sum.terms.empty() ? Term{} : sum.terms.back());
        return false;
      } else if (addend.buffer != p_.d) {
        if (c_count_.add(row, col))
          c_count_.detail = fmt::format("has {} added to it, which is no part of the product.", p_.text(addend));
        return false;
      }
    }
    if (p_.c < 0 || count == 1 || sum.faulty || sum.terms.empty()) return true;
    if (c_count_.add(row, col))
      c_count_.detail = count == 0 ? "lacks C. Start the accumulator from C, or add C before the store."
                                   : fmt::format("has C added {} times. Add it in one part of the sum only.", count);
    return false;
  }

  bool judge_depth(const Sum& sum, int row, int col) {
    counts_.assign(depth_, 0);
    for (const Term& term : sum.terms) ++counts_[k_of(term, 0)];
    for (int k = 0; sum.sparse && k < depth_; ++k)
      counts_[k] += counts_[k] == 0 && a_[std::size_t{1} * row * depth_ + k] == 0 ? 1 : 0;
    if (std::ranges::all_of(counts_, [](int count) { return count == 1; })) return true;
    if (!incomplete_.add(row, col, sum.terms.empty() ? Term{} : sum.terms.back())) return false;
    const std::string missing = ranges_text(counts_, [](int count) { return count == 0; });
    const std::string repeated = ranges_text(counts_, [](int count) { return count > 1; });
    std::string& detail = incomplete_.detail;
    if (!missing.empty()) detail = fmt::format("lacks the products for k = {} of {}", missing, depth_);
    if (!repeated.empty())
      detail += fmt::format("{}has those for k = {} more than once", missing.empty() ? "" : ", and ", repeated);
    for (const Term& term : sum.zeroed) {
      const int side = term.factor[0] ? 0 : 1;
      if (k_of(term, side) >= depth_ || counts_[k_of(term, side)] != 0) continue;
      blame_zero(term, side);
      return false;
    }
    detail += ". Check the bounds and the step of the loop over k, and that the accumulator is carried through it.";
    if (starts_with(incomplete_.term.site, "wgmma")) detail += " scale-d must be 0 for the first wgmma alone.";
    return false;
  }

  [[nodiscard]] bool starts_with(Site site, std::string_view opcode) const {
    return site != emulator::no_site && p_.program.code[site].text.starts_with(opcode);
  }

  /// `side`'s factor is there, so the fault lies with the load of the other.
  void blame_zero(const Term& term, int side) {
    incomplete_buffer_ = side == 0 ? p_.b : p_.a;
    const std::vector<Site>& loads = p_.run.loads[incomplete_buffer_];
    Site& site = incomplete_.term.site;
    if (!loads.empty()) site = loads.back();
    incomplete_.detail += fmt::format(
        ": {} meets a zero in place of {}'s element. {}", p_.text(term.factor[side]), side == 0 ? 'B' : 'A',
        starts_with(site, "cp.async.bulk.tensor")
            ? "TMA gives zeros outside the tensor: check the coordinates, which start with the contiguous dimension."
            : "Check the guard on that load.");
  }

  Arrangement arrangement(const Term& term, int side) {
    if (term.multiply < 0) return {};
    const auto [known, is_new] = arrangements_.try_emplace({term.multiply, side});
    if (!is_new) return known->second;
    const emulator::Multiply& multiply = p_.run.provenance.multiply(term.multiply);
    const int operand = side ^ static_cast<int>(term.swapped);
    const Shape shape = multiply.form.shape;
    const int width = operand == 0 ? multiply.depth : shape.n;
    const int height = operand == 0 ? shape.m : shape.k;
    std::map<std::array<int, 3>, int> seen;
    const auto agrees = [&](std::array<int, 3> key, int value) {
      return seen.try_emplace(key, value).first->second == value;
    };
    for (int i = 0; i < std::ssize(multiply.factors[operand]); ++i) {
      const int matrix = i / width / height;
      const int line = operand == 0 ? i / width % height : i % width;
      const int k = operand == 0 ? i % width : i / width % height;
      Term one;
      one.factor[side] = p_.element(multiply.factors[operand][i], k);
      if (!one.factor[side]) continue;
      known->second.is_grid &= agrees({0, matrix, line}, line_of(one, side)) && agrees({1, matrix, k}, k_of(one, side));
      known->second.lines_in_order &= agrees({2, matrix, 0}, line_of(one, side) - line);
      known->second.k_in_order &= agrees({3, matrix, 0}, k_of(one, side) - k);
    }
    return known->second;
  }

  /// How much suggests that one side has the wrong k, when the two disagree.
  std::tuple<bool, bool, bool, bool, int> k_suspicion(const Sum& sum, const Term& witness, int side) {
    std::set<int> ks;
    for (const Term& term : sum.terms) ks.insert(k_of(term, side));
    const Arrangement arranged = arrangement(witness, side);
    return {!arranged.is_grid, ks.size() < sum.terms.size(), *ks.rbegin() >= depth_, !arranged.k_in_order,
            k_of(witness, side)};
  }

  void blame(const Sum& sum, const Term& witness, int row, int col) {
    bool varies[2] = {};
    bool ks_differ = false;
    for (const Term& term : sum.terms) {
      for (const int side : {0, 1})
        varies[side] |=
            line_of(term, side) != line_of(witness, side) || term.factor[side].buffer != (side == 0 ? p_.a : p_.b);
      ks_differ |= k_of(term, 0) != k_of(term, 1) || k_of(term, 0) >= depth_;
    }
    const bool moved[] = {line_of(witness, 0) != row, line_of(witness, 1) != col};
    if (varies[0] || varies[1]) {
      mapping_[varies[0] ? 0 : 1].add(row, col, witness);
    } else if (ks_differ) {
      const bool of_a = moved[0] != moved[1] ? moved[0] : k_suspicion(sum, witness, 0) > k_suspicion(sum, witness, 1);
      mapping_[of_a ? 0 : 1].add(row, col, witness);
    } else {
      const Element own_c{p_.c, line_of(witness, 0), line_of(witness, 1)};
      displaced_.push_back({row, col, witness, std::ranges::find(sum.addends, own_c) != sum.addends.end()});
    }
  }

  /// A whole dot product in the wrong place is the store's fault, unless an operand's lines are out of order, or the
  /// same product was computed twice.
  void settle_displaced() {
    const auto overruns = [&](int buffer) {
      return std::ranges::any_of(p_.run.faults, [&](const emulator::Fault& one) {
        return one.kind == FindingKind::out_of_bounds && one.buffer == buffer;
      });
    };
    const bool overrun[] = {overruns(p_.a), overruns(p_.b)};
    for (const auto& [row, col, term, with_own_c] : displaced_) {
      const int side = line_of(term, 0) != row ? 0 : 1;
      const bool one_side = side == 1 || line_of(term, 1) == col;
      const emulator::Origin twin = right_.try_emplace({line_of(term, 0), line_of(term, 1)}, term.node).first->second;
      const bool recomputed = twin != term.node;
      const bool of_operand =
          !with_own_c && one_side && (recomputed || overrun[side] || !arrangement(term, side).lines_in_order);
      mapping_[of_operand ? side : 2].add(row, col, term);
    }
  }

  struct Displaced {
    int row;
    int col;
    Term term;
    bool with_own_c;
  };
  Product& p_;
  const emulator::Buffer& d_;
  int depth_;
  std::vector<double> a_, b_, expected_, magnitudes_, squares_;
  std::vector<int> counts_;
  std::map<std::pair<int, int>, Arrangement> arrangements_;
  std::map<std::pair<int, int>, emulator::Origin> right_;  ///< The first term of each dot product that was found.
  std::vector<Displaced> displaced_;
  Tally mapping_[3];  ///< A, B and D.
  Tally wrong_c_, c_count_, incomplete_, unwritten_, unequal_;
  int incomplete_buffer_ = p_.d;
  int by_value_ = 0;
  std::size_t wrong_values_ = 0;
};

}  // namespace

void judge_product(Product& product, Judgement& judgement) {
  const emulator::Buffer& a = product.buffer(product.a);
  const emulator::Buffer& b = product.buffer(product.b);
  const emulator::Buffer& d = product.buffer(product.d);
  const emulator::Buffer& c = product.buffer(product.c < 0 ? product.d : product.c);
  if (2 * a.cols == b.rows &&
      std::ranges::any_of(product.run.multiplies, [](const auto& one) { return is_sparse(one.second); })) {
    judgement.covered.emplace_back("Did not judge D, since A is compressed: give the result with --expect.");
    return;
  }
  if (a.cols != b.rows || a.rows != d.rows || b.cols != d.cols || c.rows != d.rows || c.cols != d.cols) {
    throw BadInput(fmt::format(
        "A ({}x{}) times B ({}x{}) is not the shape of {} ({}x{}). Shapes are logical: for a B stored as NxK, say "
        "KxN:col.",
        a.rows, a.cols, b.rows, b.cols, c.rows != a.rows || c.cols != b.cols ? c.name : d.name, d.rows, d.cols));
  }
  Judge(product).report(judgement);
}

}  // namespace lw::validators::kernel_check
