#pragma once

#include <lanewise/validators/harness.hpp>

namespace lw::validators {

/// The harness of any mma or wgmma form, for any issue.
class MultiplyHarness final : public Harness {
 public:
  MultiplyHarness(const reference::Model& model, const reference::Issue& issue);

  [[nodiscard]] const reference::Evaluator& evaluator() const { return evaluator_; }

  /// Between a trial's words and its operands.
  void write(const reference::RawOperands& raw, std::span<Word> trial) const;
  [[nodiscard]] reference::RawOperands read(std::span<const Word> trial) const;

  /// The trials that hold these logical operands, one after another.
  [[nodiscard]] std::vector<Word> pack(std::span<const reference::Matrices> operands) const;

  void generate(InputClass inputs, Random& random, std::span<Word> trial) const override;
  void expect(std::span<const Word> trial, std::span<Word> out) const override;
  [[nodiscard]] formats::Mismatch describe(std::size_t index, reference::Bits expected,
                                           reference::Bits got) const override;

 private:
  explicit MultiplyHarness(reference::Evaluator evaluator);

  reference::Evaluator evaluator_;
};

}  // namespace lw::validators
