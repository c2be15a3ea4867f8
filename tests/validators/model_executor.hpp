// An executor without a GPU.
#pragma once

#include <lanewise/validators/harness/executor.hpp>

namespace lw::validators {

/// Plays a GPU that behaves as `models` say, to test the suite itself.
class ModelExecutor : public Executor {
 public:
  static constexpr int sm_count = 8;

  ModelExecutor(Arch arch, Models models) : arch_(arch), models_(std::move(models)) {}

  [[nodiscard]] output::Source source() const override { return output::Source::model; }
  [[nodiscard]] output::Machine machine() const override;
  [[nodiscard]] Arch arch() const override { return arch_; }
  Outputs run(const Harness& harness, std::span<const Word> trials) override;

 private:
  Arch arch_;
  Models models_;
};

}  // namespace lw::validators
