#include <lanewise/validators/shrink.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/reference/sparsity.hpp>
#include <lanewise/validators/trials.hpp>

namespace lw::validators {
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

  std::optional<formats::Mismatch> wrong_element(const Elements& kept) {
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
