#include <lanewise/validators/forms/classify.hpp>

#include <fmt/core.h>
#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <set>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/rules.cuh>
#include <lanewise/reference/sparsity.hpp>
#include <lanewise/validators/harness/trials.hpp>

namespace lw::validators {
namespace {

using reference::Bits;

/// Runs copies of the trial on every SM. A fault of the model, or of the design, shows in them all.
std::optional<Classification> by_place(Executor& executor, const Harness& harness, const FailedTrial& failed) {
  const int copies = 2 * std::max(executor.machine().sms, 1);
  std::vector<Word> trials;
  for (int i = 0; i < copies; ++i) trials.insert(trials.end(), failed.inputs.begin(), failed.inputs.end());
  const Outputs outputs = executor.run(harness, trials);
  std::set<int> wrong_sms;
  int wrong = 0;
  for (int i = 0; i < copies; ++i) {
    if (std::ranges::equal(trial_at(outputs.words, i, failed.expected.size()), failed.expected)) continue;
    wrong_sms.insert(outputs.sms[i]);
    ++wrong;
  }
  if (wrong == copies) return std::nullopt;
  if (wrong_sms.size() == 1) {
    return Classification{failure_kind::one_sm,
                          fmt::format("the same inputs are right on every SM but SM {}.", *wrong_sms.begin()), false};
  }
  const std::string where = wrong == 0 ? "" : fmt::format(", on SMs {}", fmt::join(wrong_sms, ", "));
  return Classification{failure_kind::intermittent,
                        fmt::format("{} of {} repeats of these inputs were wrong{}.", wrong, copies, where), false};
}

/// Fresh trials, with the model's answers and the executor's.
struct Sample {
  std::vector<Word> trials;
  std::vector<Word> expected;
  std::vector<Word> got;
};

Sample sample(Executor& executor, const Harness& harness, InputClass inputs) {
  const int count = static_cast<int>(ceil_div(std::size_t{2048}, harness.setup().output_elements()));
  Sample result{make_trials(harness, {.inputs = inputs}, 0, 0, count)};
  result.expected = harness.expect_all(result.trials);
  result.got = executor.run(harness, result.trials).words;
  return result;
}

/// One bit that never changes although it should, with every other bit right.
std::optional<Classification> by_stuck_bit(const Setup& setup, const Sample& varied) {
  Bits differing = 0;
  Bits ever_set = 0;
  Bits ever_clear = 0;
  for (std::size_t i = 0; i < varied.got.size() * 32 / setup.output_element_bits; ++i) {
    const Bits got = output_element(setup, varied.got, i);
    differing |= got ^ output_element(setup, varied.expected, i);
    ever_set |= got;
    ever_clear |= ~got;
  }
  if (!std::has_single_bit(differing) || (ever_set & ever_clear & differing) != 0) return std::nullopt;
  // Keeping one fraction bit fewer looks the same, and is a choice of rounding.
  const bool stuck_high = (ever_set & differing) != 0;
  if (!stuck_high && is_float(setup.form.d) && (ever_set & (differing - 1)) == 0) return std::nullopt;
  return Classification{failure_kind::stuck_bit, fmt::format("bit {} of every output is stuck at {}.",
                                                             std::countr_zero(differing), stuck_high ? 1 : 0)};
}

/// Looks for other input types, of the same width, under which the model gives the executor's answers.
std::optional<Classification> by_type(const MultiplyHarness& harness, Arch arch, const Sample& sampled) {
  const reference::Model& believed = harness.evaluator().model();
  for (int pair = 0; pair < type_count * type_count; ++pair) {
    reference::Model model = believed;
    Form& form = model.form;
    form.a = static_cast<Type>(pair / type_count);
    form.b = static_cast<Type>(pair % type_count);
    if (form == believed.form || broken_input_rule(form.a, form.b) != Rule::none ||
        container_bits(form) != container_bits(believed.form) || is_float(form.a) != is_float(believed.form.a)) {
      continue;
    }
    for (const bool own_numerics : {false, true}) {
      try {
        if (own_numerics) model.numerics = reference::numerics_for(form, arch);
        if (MultiplyHarness(model, harness.evaluator().issue()).expect_all(sampled.trials) != sampled.got) continue;
        return Classification{failure_kind::dtype,
                              fmt::format("the results are those of A read as {} and B as {}, not as {} and {}.",
                                          name(form.a), name(form.b), name(believed.form.a), name(believed.form.b))};
      } catch (const BadInput&) {
        break;  // The model has no meaning with these types.
      }
    }
  }
  return std::nullopt;
}

/// Whether operands that look the same from every place give the right answer, as they do under any wrong layout.
bool uniform_inputs_agree(Executor& executor, const MultiplyHarness& harness) {
  const Form& form = harness.setup().form;
  reference::Matrices operands = reference::zero_matrices(form);
  for (const Operand operand : {Operand::a, Operand::b, Operand::c}) {
    std::ranges::fill(operands[operand], reference::encode(element_type(form, operand), 1));
  }
  const std::vector<Word> trial = harness.pack({&operands, 1});
  return executor.run(harness, trial).words == harness.expect_all(trial);
}

}  // namespace

Classification classify(Executor& executor, const Harness& harness, const FailedTrial& failed) {
  if (auto verdict = by_place(executor, harness, failed)) return *verdict;
  const Setup& setup = harness.setup();
  const Sample varied = sample(executor, harness, ordinary_inputs(setup.form));
  if (auto verdict = by_stuck_bit(setup, varied)) return *verdict;
  const auto* multiply = dynamic_cast<const MultiplyHarness*>(&harness);
  if (multiply == nullptr) return {failure_kind::layout, "the data does not arrive where the model puts it."};

  if (varied.got != varied.expected) {
    if (auto verdict = by_type(*multiply, executor.arch(), varied)) return *verdict;
  }
  const Sample exact = sample(executor, harness, InputClass::small_integers);
  if (exact.got == exact.expected) {
    return {failure_kind::rounding,
            "exact sums are right, so the difference lies in rounding, range or special values."};
  }
  if (uniform_inputs_agree(executor, *multiply)) {
    return {failure_kind::layout,
            "uniform inputs are right and exact sums are not, so elements are not where the model puts them."};
  }
  return {failure_kind::unexplained, "even all-ones inputs give a wrong result, and no other type reproduces it."};
}

namespace {

struct Element {
  Operand operand;
  std::size_t index;
};
using Elements = std::vector<Element>;

class Shrinker {
 public:
  Shrinker(Executor& executor, const MultiplyHarness& harness, std::span<const Word> trial)
      : executor_(&executor),
        harness_(&harness),
        raw_(harness.read(trial)),
        original_(harness.evaluator().unpack(raw_)) {}

  std::vector<std::string> run() {
    Elements kept;
    for (const Operand operand : {Operand::a, Operand::b, Operand::c}) {
      for (std::size_t i = 0; i < original_[operand].size(); ++i) {
        if (original_[operand][i] != 0) kept.push_back({operand, i});
      }
    }
    // Delta debugging: drop ever smaller pieces, and go on until no single element can go.
    for (std::size_t piece = kept.size(); piece > 0;) {
      const std::size_t before = kept.size();
      drop_pieces(kept, piece);
      if (piece > 1 || kept.size() == before) piece /= 2;
    }
    return describe(kept);
  }

 private:
  void drop_pieces(Elements& kept, std::size_t piece) {
    for (std::size_t first = 0; first < kept.size();) {
      Elements fewer = kept;
      const auto start = fewer.begin() + static_cast<std::ptrdiff_t>(first);
      fewer.erase(start, start + static_cast<std::ptrdiff_t>(std::min(piece, kept.size() - first)));
      if (wrong_element(fewer)) {
        kept = std::move(fewer);
      } else {
        first += piece;
      }
    }
  }

  std::optional<Mismatch> wrong_element(const Elements& kept) {
    reference::Matrices operands = original_;
    for (const Operand operand : {Operand::a, Operand::b, Operand::c}) std::ranges::fill(operands[operand], 0);
    for (const auto [operand, index] : kept) operands[operand][index] = original_[operand][index];
    harness_->evaluator().pack(operands, raw_);
    std::vector<Word> trial(harness_->setup().input_words);
    harness_->write(raw_, trial);
    const std::vector<Word> expected = harness_->expect_all(trial);
    const std::vector<Word> got = executor_->run(*harness_, trial).words;
    if (got == expected) return std::nullopt;
    return first_mismatch(*harness_, expected, got);
  }

  [[nodiscard]] std::string describe(Element element) const {
    const Form& form = harness_->setup().form;
    const reference::Extent extent = reference::extent(form, element.operand);
    const auto index = static_cast<int>(element.index);
    const int row = index / extent.cols % extent.rows;
    int column = index % extent.cols;
    if (element.operand == Operand::a && is_sparse(form)) {
      std::vector<int> dense(extent.cols);
      reference::dense_columns(form, original_.metadata, row, dense);
      column = dense[column];
    }
    const Type type = element_type(form, element.operand);
    const reference::Bits value = original_[element.operand][element.index];
    const std::string which =
        extent.matrices > 1 ? fmt::format(" of matrix {}", index / extent.cols / extent.rows) : "";
    return fmt::format("{}[{}][{}]{} = {} ({})", "ABC"[static_cast<int>(element.operand)], row, column, which,
                       reference::hex(type, value), reference::decimal(type, value));
  }

  std::vector<std::string> describe(const Elements& kept) {
    std::vector<std::string> lines;
    for (const Element element : kept) lines.push_back(describe(element));
    if (const auto wrong = wrong_element(kept)) {
      lines.push_back(fmt::format("{}: expected {}, got {}", wrong->element, wrong->expected, wrong->got));
    }
    return lines;
  }

  Executor* executor_;
  const MultiplyHarness* harness_;
  reference::RawOperands raw_;
  reference::Matrices original_;
};

}  // namespace

std::vector<std::string> shrink(Executor& executor, const MultiplyHarness& harness, std::span<const Word> trial) {
  return Shrinker(executor, harness, trial).run();
}

}  // namespace lw::validators
