// The harness of mma and wgmma, and the variants in which each is issued.
#pragma once

#include <string>
#include <vector>

#include <lanewise/reference/evaluator.hpp>
#include <lanewise/validators/harness/check_launch.cuh>
#include <lanewise/validators/harness/harness.hpp>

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

  void generate(InputClass inputs, support::Random& random, std::span<Word> trial) const override;
  void expect(std::span<const Word> trial, std::span<Word> out) const override;
  [[nodiscard]] Mismatch describe(std::size_t index, reference::Bits expected, reference::Bits got) const override;

 private:
  explicit MultiplyHarness(reference::Evaluator evaluator);

  reference::Evaluator evaluator_;
};

/// Each needs an instruction of its own in the check kernel, so one branch varies several immediates at once.
std::vector<Branch> standard_branches(const Form& form);

/// The plainest comes first. Recordings name them by position: only ever append.
std::vector<reference::Issue> standard_variants(const Form& form);

Branch branch_of(const reference::Issue& issue);

/// `branch`, for a kernel's source.
std::string branch_expression(const Branch& branch);

std::string describe(const Form& form, const reference::Issue& issue);

}  // namespace lw::validators
