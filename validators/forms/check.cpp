#include <lanewise/validators/forms/check.hpp>

#include <algorithm>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/validators/forms/classify.hpp>
#include <lanewise/validators/harness/outcome.hpp>
#include <lanewise/validators/harness/trials.hpp>
#include <lanewise/validators/result/validation.hpp>

namespace lw::validators {
namespace {

class LiveCheck {
 public:
  LiveCheck(Executor& executor, const Harnesses& harnesses, const CheckSettings& settings, const Check& blank)
      : executor_(&executor), harnesses_(harnesses), settings_(settings), result_{blank} {}

  FormCheck run(std::span<const Run> runs) && {
    for (const Run& run : runs) {
      if (guarded(result_, [&] { execute(run); })) continue;
      if (auto& failure = result_.check.failure; failure && result_.check.status == Status::failed)
        locate(*failure, *harnesses_[run.variant], run);
      result_.runs.clear();
      break;
    }
    return std::move(result_);
  }

 private:
  void execute(const Run& run) {
    const Harness& harness = *harnesses_[run.variant];
    const Setup& setup = harness.setup();
    RecordedRun recorded{run.variant, static_cast<int>(run.inputs), run.trials};
    for_each_batch(harness, run, settings_.seed, [&](int first, std::span<const Word> trials) {
      const Outputs got = executor_->run(harness, trials);
      const std::vector<Word> expected = harness.expect_all(trials);
      recorded.digest = digest_trials(recorded.digest, setup, trials, got.words);
      if (result_.runs.empty() && first == 0) {
        const int sample_words = std::min(setup.output_words, settings_.level == Level::quick ? 256 : 16);
        recorded.sample.assign(got.words.begin(), got.words.begin() + sample_words);
      }
      const Difference difference = compare(setup, expected, got.words);
      result_.check.wrong_elements += difference.count;
      if (difference.count == 0 || result_.check.failure) return;

      const std::size_t index = difference.first / setup.output_elements();
      const FailedTrial failed{trial_at(trials, index, setup.input_words),
                               trial_at(expected, index, setup.output_words),
                               trial_at(got.words, index, setup.output_words)};
      recorded.sample_trial = first + static_cast<int>(index);
      recorded.sample.assign(failed.got.begin(), failed.got.end());
      Failure& failure = explain(harness, failed);
      locate(failure, harness, run);
      failure.trial = recorded.sample_trial;
      failure.sm = got.sms[index];
    });
    count_run(result_.check, harness, run);
    result_.runs.push_back(std::move(recorded));
  }

  Failure& explain(const Harness& harness, const FailedTrial& failed) {
    const Classification verdict = classify(*executor_, harness, failed);
    Failure& failure = fail(result_.check, verdict.kind, verdict.cause);
    failure.first = first_mismatch(harness, failed.expected, failed.got);
    const auto* multiply = dynamic_cast<const MultiplyHarness*>(&harness);
    if (multiply != nullptr && verdict.repeats) failure.shrunk = shrink(*executor_, *multiply, failed.inputs);
    return failure;
  }

  Executor* executor_;
  std::span<const std::unique_ptr<Harness>> harnesses_;
  CheckSettings settings_;
  FormCheck result_;
};

}  // namespace

Check blank_check(const Form& form) { return {.name = spelling(form), .group = group_of(form)}; }

FormCheck check_form(Executor& executor, const reference::Model& model, const CheckSettings& settings) {
  const Harnesses harnesses = harnesses_for(model);
  return check_runs(executor, harnesses, runs_for(harnesses, settings.level), settings, blank_check(model.form));
}

FormCheck check_runs(Executor& executor, const Harnesses& harnesses, std::span<const Run> runs,
                     const CheckSettings& settings, const Check& blank) {
  return LiveCheck(executor, harnesses, settings, blank).run(runs);
}

}  // namespace lw::validators
