#include <lanewise/debug/judge/judge.hpp>

#include <fmt/core.h>
#include <fmt/format.h>
#include <algorithm>
#include <cmath>

#include <lanewise/debug/findings/findings.hpp>
#include <lanewise/debug/judge/blame.hpp>
#include <lanewise/debug/judge/expectation.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/support/text.hpp>

namespace lw::debug {
namespace {

// D is judged by which products reach each element. So any order of k, either side of the multiply and any split of
// the sum are all right, and a wrong sum is found even where its value happens to be right.

using namespace detail;

std::string k_text(const std::vector<int>& counts, bool (*wanted)(int)) {
  std::vector<int> ks;
  for (int k = 0; k < std::ssize(counts); ++k) {
    if (wanted(counts[k])) ks.push_back(k);
  }
  const auto [text, left_out] = support::as_ranges(ks, "..", 4);
  return left_out == 0 ? text : text + ", ...";
}

/// C as it was before the kernel ran.
emulator::Buffer initial_c(const DeclaredProduct& p) {
  emulator::Buffer c = p.buffer(p.c);
  if (!p.run.stores[p.c].before.empty()) c.bytes = p.run.stores[p.c].before;
  return c;
}

/// An integer product wraps around, as the instructions do.
std::vector<std::uint64_t> integer_product(const DeclaredProduct& p) {
  const auto whole = [](const emulator::Buffer& of, int row, int col) -> std::uint64_t {
    const std::uint64_t bits = of.get(of.index(row, col));
    return of.type.is_signed ? reference::sign_extended(bits, of.type.bits) : bits;
  };
  const auto factor = [](std::optional<double> scale) {
    return static_cast<std::uint64_t>(std::llround(scale.value_or(1)));
  };
  const emulator::Buffer& d = p.buffer(p.d);
  const emulator::Buffer c = p.c < 0 ? emulator::Buffer{} : initial_c(p);
  std::vector<std::uint64_t> sums;
  for (int at = 0; at < d.rows * d.cols; ++at) {
    std::uint64_t sum = 0;
    for (int k = 0; k < p.buffer(p.a).cols; ++k)
      sum += whole(p.buffer(p.a), at / d.cols, k) * whole(p.buffer(p.b), k, at % d.cols);
    sum = factor(p.alpha) * sum + (p.c < 0 ? 0 : factor(p.beta) * whole(c, at / d.cols, at % d.cols));
    sums.push_back(sum & reference::low_bits(d.type.bits));
  }
  return sums;
}

/// Where the sum is beyond D's range and the kernel saturates, the bound is as right as the wrapped value.
void allow_saturation(const emulator::Buffer& d, Expected& expected) {
  const std::uint64_t most = reference::low_bits(d.type.bits - (d.type.is_signed ? 1 : 0));
  const std::uint64_t least = d.type.is_signed ? most + 1 : 0;
  for (int at = 0; at < d.rows * d.cols; ++at) {
    const std::uint64_t got = d.get(d.index(at / d.cols, at % d.cols));
    const double want = expected.values[at];
    if ((got == most && want > d.type.decode(most)) || (got == least && want < d.type.decode(least)))
      expected.integers[at] = got;
  }
}

Expected expected_product(const DeclaredProduct& p) {
  const emulator::Buffer& d = p.buffer(p.d);
  const std::vector<double> a = values_of(p.buffer(p.a));
  const std::vector<double> b = values_of(p.buffer(p.b));
  const std::vector<double> c = p.c < 0 ? std::vector<double>() : values_of(initial_c(p));
  const std::size_t depth = p.buffer(p.a).cols;
  const std::size_t cols = d.cols;
  const double alpha = p.alpha.value_or(1);
  const double beta = p.beta.value_or(1);
  Expected expected{.values = std::vector<double>(d.rows * cols)};
  std::vector<double> squares(expected.values.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::size_t first = i / depth * cols;
    const double* line = &b[i % depth * cols];
    for (std::size_t col = 0; col < cols; ++col) {
      const double term = a[i] * line[col];
      expected.values[first + col] += term;
      squares[first + col] += term * term;
    }
  }
  for (std::size_t at = 0; at < squares.size(); ++at) {
    double& sum = expected.values[at];
    const double added = c.empty() ? 0 : beta * c[at];
    const double size = std::abs(alpha) * std::sqrt(squares[at] + sum * sum) + std::abs(added);
    expected.sum_errors.push_back(emulator::slack_share(d.type.format) * std::sqrt(depth) * size);
    sum = alpha * sum + added;
  }
  const auto holds_integers = [&](int buffer) { return buffer < 0 || !is_float(p.buffer(buffer).type.format); };
  if (std::ranges::all_of(std::array{p.a, p.b, p.c, p.d}, holds_integers) && alpha == std::trunc(alpha) &&
      beta == std::trunc(beta)) {
    expected.integers = integer_product(p);
    allow_saturation(d, expected);
  }
  return expected;
}

std::string formula_of(const DeclaredProduct& p) {
  const auto times = [](std::optional<double> scale) { return scale ? fmt::format("{:.7g} x ", *scale) : ""; };
  return fmt::format("{} = {}{} x {}{}", p.buffer(p.d).name, times(p.alpha), p.buffer(p.a).name, p.buffer(p.b).name,
                     p.c < 0 ? "" : fmt::format(" + {}{}", times(p.beta), p.buffer(p.c).name));
}

class Judge {
 public:
  Judge(DeclaredProduct& product, const Tolerance& tolerance)
      : p_(product),
        d_(p_.buffer(p_.d)),
        depth_(p_.buffer(p_.a).cols),
        a_(values_of(p_.buffer(p_.a))),
        numbers_(p_.run, p_.d, expected_product(p_), tolerance) {
    for (int row = 0; row < d_.rows; ++row) {
      for (int col = 0; col < d_.cols; ++col) judge_element(row, col);
    }
  }

  void report(Judgement& judgement) {
    const int size = d_.rows * d_.cols;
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
        fault.site = p_.run.stores[p_.d].sites.least();
      fault.message = fmt::format("{} {} ({} of {}'s {} elements.)", p_.text({p_.d, tally->row, tally->col}),
                                  tally->detail, tally->count, d_.name, size);
      judgement.verdicts.push_back({fault, numbers_.picture(tally->row, tally->col)});
    }
    if (by_value_ == 0) {
      return judgement.add(
          numbers_, fmt::format("Judged all {} elements against {}, by which products reach each, and by value.", size,
                                formula_of(p_)));
    }
    judgement.add(numbers_,
                  fmt::format("Judged {}, but {} of its {} elements by value alone, for these inputs: they pass "
                              "through arithmetic that is not followed.",
                              formula_of(p_), by_value_, size));
    judgement.caveats.push_back(fmt::format("judged {} of {} elements by value alone", by_value_, size));
  }

 private:
  void judge_value(int row, int col, bool proven) {
    const std::size_t at = std::size_t{1} * row * d_.cols + col;
    if (!numbers_.is_wrong(at) || !unequal_.add(row, col)) return;
    const char* advice =
        p_.alpha || p_.beta ? "Check where alpha and beta are applied, and look for a stray factor, sign or constant."
        : proven            ? "The right products reach it; look for a wrong sign extension or a saturation."
                 : "It passes through arithmetic other than sums of products; look for a stray factor, sign or "
                   "constant. If a scale is meant, name it, as in --arg alpha=f32:2.";
    const bool is_swamped = numbers_.outcome(at) == NumberComparison::Outcome::swamped;
    unequal_.detail =
        fmt::format("{}. {}", numbers_.difference_text(at), is_swamped ? numbers_.swamping_text(at) : advice);
  }

  void judge_element(int row, int col) {
    if (p_.stored_at(row, col) == emulator::no_site) {
      if (unwritten_.add(row, col))
        unwritten_.detail = "is never stored. Check the store's index and guard, and that --grid and --block cover it.";
      return;
    }
    const Sum& sum = p_.sum_at(row, col);
    if (!sum.followed) {
      ++by_value_;
      if (!sum.faulty) judge_value(row, col, false);
      return;
    }
    const auto wrong = std::ranges::find_if(sum.terms.rbegin(), sum.terms.rend(), [&](const TracedTerm& term) {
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
        wrong_c_.add(row, col, sum.terms.empty() ? TracedTerm{} : sum.terms.back());
        return false;
      } else if (addend.buffer != p_.d || !d_.is_output) {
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
    for (const TracedTerm& term : sum.terms) ++counts_[k_of(term, 0)];
    for (int k = 0; sum.sparse && k < depth_; ++k)
      counts_[k] += counts_[k] == 0 && a_[std::size_t{1} * row * depth_ + k] == 0 ? 1 : 0;
    if (std::ranges::all_of(counts_, [](int count) { return count == 1; })) return true;
    if (!incomplete_.add(row, col, sum.terms.empty() ? TracedTerm{} : sum.terms.back())) return false;
    const std::string missing = k_text(counts_, [](int count) { return count == 0; });
    const std::string repeated = k_text(counts_, [](int count) { return count > 1; });
    std::string& detail = incomplete_.detail;
    if (!missing.empty()) detail = fmt::format("lacks the products for k = {} of {}", missing, depth_);
    if (!repeated.empty())
      detail += fmt::format("{}has those for k = {} more than once", missing.empty() ? "" : ", and ", repeated);
    for (const TracedTerm& term : sum.zeroed) {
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
  void blame_zero(const TracedTerm& term, int side) {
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

  DeclaredProduct& p_;
  const emulator::Buffer& d_;
  int depth_;
  std::vector<double> a_;
  NumberComparison numbers_;
  std::vector<int> counts_;
  Blame blame_{p_};
  BlameTally wrong_c_, c_count_, incomplete_, unwritten_, unequal_;
  int incomplete_buffer_ = p_.d;
  int by_value_ = 0;
};

/// Whether each result comes from the elements of A and B at its own place, as in a sum of square matrices. Where the
/// arithmetic is not followed, too few instructions for a product show it.
bool is_elementwise(DeclaredProduct& p) {
  const emulator::Buffer& d = p.buffer(p.d);
  if (d.rows != d.cols || d.cols != p.buffer(p.a).cols || d.cols == 1 || !p.run.multiplies.empty()) return false;
  const bool is_too_short = p.run.instructions * warp_lanes < std::int64_t{d.rows} * d.rows * d.rows;
  for (int at = 0; at < d.rows * d.cols; ++at) {
    const auto is_here = [&](Element one) { return one.row == at / d.cols && one.col == at % d.cols; };
    if (p.stored_at(at / d.cols, at % d.cols) == emulator::no_site) return false;
    const Sum& sum = p.sum_at(at / d.cols, at % d.cols);
    const bool shows = sum.followed ? !sum.terms.empty() || !sum.addends.empty() : is_too_short;
    if (!shows || !std::ranges::all_of(sum.addends, is_here) ||
        !std::ranges::all_of(sum.terms,
                             [&](const TracedTerm& term) { return std::ranges::all_of(term.factor, is_here); }))
      return false;
  }
  return true;
}

/// Without beta, an output named C may be overwritten or added to. The reading that most elements follow holds for all.
void settle_in_place(DeclaredProduct& p, const Tolerance& tolerance, Judgement& judgement) {
  const auto wrong_with = [&](int c) {
    p.c = c;
    return NumberComparison(p.run, p.d, expected_product(p), tolerance).wrong_count();
  };
  const std::size_t if_overwritten = wrong_with(-1);
  const std::size_t if_added = wrong_with(p.d);
  const bool is_added = if_added == if_overwritten ? !p.run.loads[p.d].empty() : if_added < if_overwritten;
  p.c = is_added ? p.d : -1;
  if (is_added) judgement.caveats.push_back(fmt::format("assumed that {} is meant to be added to", p.buffer(p.d).name));
}

}  // namespace

bool judge_product(DeclaredProduct& product, const Tolerance& tolerance, Judgement& judgement) {
  const emulator::Buffer& a = product.buffer(product.a);
  const emulator::Buffer& b = product.buffer(product.b);
  const emulator::Buffer& d = product.buffer(product.d);
  const emulator::Buffer& c = product.buffer(product.c < 0 ? product.d : product.c);
  if (2 * a.cols == b.rows &&
      std::ranges::any_of(product.run.multiplies, [](const auto& one) { return is_sparse(one.second); })) {
    judgement.covered.emplace_back("Did not judge D, since A is compressed: give the result with --expect.");
    return false;
  }
  // Many kernels that multiply no matrices call their buffers a, b and c.
  const bool may_be_other = d.name != "D" && !product.alpha && !product.beta;
  if (a.cols != b.rows || a.rows != d.rows || b.cols != d.cols || c.rows != d.rows || c.cols != d.cols) {
    if (may_be_other) {
      judgement.covered.push_back(
          fmt::format("{} ({}x{}) times {} ({}x{}) is not the shape of {} ({}x{}), so they declare no product.", a.name,
                      a.rows, a.cols, b.name, b.rows, b.cols, d.name, d.rows, d.cols));
      return false;
    }
    const emulator::Buffer& misfit = c.rows != a.rows || c.cols != b.cols ? c : d;
    throw BadInput(fmt::format(
        "A ({}x{}) times B ({}x{}) is not the shape of {} ({}x{}). Shapes are logical: for a B stored as NxK, say "
        "KxN:col.",
        a.rows, a.cols, b.rows, b.cols, misfit.name, misfit.rows, misfit.cols));
  }
  if (may_be_other && is_elementwise(product)) {
    judgement.covered.push_back(
        fmt::format("{} and {} are combined element by element, so they declare no product.", a.name, b.name));
    return false;
  }
  if (product.c == product.d && !product.beta) settle_in_place(product, tolerance, judgement);
  Judge(product, tolerance).report(judgement);
  return true;
}

// Which judges a run gets.

void Judgement::add(const NumberComparison& numbers, const std::string& what) {
  covered.push_back(what + " " + to_text(numbers.worst()));
  worst_errors.push_back(numbers.worst());
  wrong_values += numbers.wrong_count();
  if (numbers.loose_count() > 0)
    caveats.push_back(fmt::format("{} values are too sensitive to rounding to judge closely", numbers.loose_count()));
  if (const std::size_t undecided = numbers.count(NumberComparison::Outcome::undecided)) {
    limit = fmt::format(
        "The kernel computes more values than can be followed, so {} results that differ a little could not be told "
        "from rounding: try a smaller problem, or give --rtol and --atol.",
        undecided);
  }
}

Judgement judge_results(const emulator::Program& program, const emulator::Run& run, const Intent& intent) {
  Judgement judgement{.limit = run.limit};
  judge_stores(program, run, judgement);
  std::vector<bool> is_judged(run.buffers.size());
  for (const std::string& expectation : intent.expectations) {
    const std::size_t equals = expectation.find('=');
    const int buffer = buffer_named(run.buffers, expectation.substr(0, equals));
    if (equals == std::string::npos || buffer < 0 || run.buffers[buffer].is_inferred()) {
      throw BadInput(fmt::format("--expect {} must be NAME=FILE, where an --arg declares NAME.", expectation));
    }
    is_judged[buffer] = true;
    if (run.finished) judge_expectation(run, buffer, expectation.substr(equals + 1), intent, judgement);
  }
  if (!run.finished) {
    judgement.covered.emplace_back("The kernel did not reach its end, so its results were not judged.");
    return judgement;
  }
  if (const auto operands = declared_product(run, intent.beta.has_value()); operands && !is_judged[operands->d]) {
    DeclaredProduct declared(program, run, *operands, intent);
    is_judged[operands->d] = judge_product(declared, intent.tolerance, judgement);
  }
  if (judgement.worst_errors.empty()) {
    judgement.covered.emplace_back(
        "Did not judge the results: with --arg, name a matrix product's buffers A, B and C or D; or give --expect.");
    return judgement;
  }
  std::vector<std::string> others;
  for (std::size_t i = 0; i < run.buffers.size(); ++i) {
    if (!is_judged[i] && !run.stores[i].sites.empty()) others.push_back(run.buffers[i].name);
  }
  if (!others.empty()) judgement.caveats.push_back(fmt::format("did not judge {}", fmt::join(others, ", ")));
  return judgement;
}

}  // namespace lw::debug
