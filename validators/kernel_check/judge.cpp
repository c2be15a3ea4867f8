// D is judged by which products reach each element. So any order of k, either side of the multiply and any split of
// the sum are all right, and a wrong sum is found even where its value happens to be right.
#include <lanewise/validators/kernel_check/judge.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include <lanewise/formats/ranges.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/validators/kernel_check/blame.hpp>
#include <lanewise/validators/kernel_check/buffer_values.hpp>
#include <lanewise/validators/kernel_check/number_comparison.hpp>

namespace lw::validators::kernel_check {
namespace {

using namespace detail;

std::string k_text(const std::vector<int>& counts, bool (*wanted)(int)) {
  std::vector<int> ks;
  for (int k = 0; k < std::ssize(counts); ++k) {
    if (wanted(counts[k])) ks.push_back(k);
  }
  const auto [text, left_out] = formats::as_ranges(ks, "..", 4);
  return left_out == 0 ? text : text + ", ...";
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
        wrong_.push_back(!is_close(row, col, false));
      }
    }
  }

  void report(Judgement& judgement) {
    judgement.wrong_values += std::count(wrong_.begin(), wrong_.end(), true);
    if (const auto verdict = blame_.verdict()) judgement.verdicts.push_back(*verdict);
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
      judgement.verdicts.push_back({fault, compare_numbers(d_, expected_, tally->row, tally->col, wrong_)});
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
    const Type type = d_.type.format;
    const double least = is_integer ? 0 : std::ldexp(1.0, reference::least_exponent(type) - info(type).fraction_bits);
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
    if (wrong != sum.terms.rend()) return blame_.add_wrong(sum, *wrong, row, col);
    if (!sum.terms.empty()) blame_.add_right(sum, row, col);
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
    const std::string missing = k_text(counts_, [](int count) { return count == 0; });
    const std::string repeated = k_text(counts_, [](int count) { return count > 1; });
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

  Product& p_;
  const emulator::Buffer& d_;
  int depth_;
  std::vector<double> a_, b_, expected_, magnitudes_, squares_;
  std::vector<int> counts_;
  Blame blame_{p_};
  Tally wrong_c_, c_count_, incomplete_, unwritten_, unequal_;
  int incomplete_buffer_ = p_.d;
  int by_value_ = 0;
  std::vector<bool> wrong_;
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
    const emulator::Buffer& misfit = c.rows != a.rows || c.cols != b.cols ? c : d;
    throw BadInput(fmt::format(
        "A ({}x{}) times B ({}x{}) is not the shape of {} ({}x{}). Shapes are logical: for a B stored as NxK, say "
        "KxN:col.",
        a.rows, a.cols, b.rows, b.cols, misfit.name, misfit.rows, misfit.cols));
  }
  Judge(product).report(judgement);
}

}  // namespace lw::validators::kernel_check
