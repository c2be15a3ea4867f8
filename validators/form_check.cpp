#include <lanewise/validators/form_check.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/errors.hpp>
#include <lanewise/validators/classify.hpp>
#include <lanewise/validators/shrink.hpp>
#include <lanewise/validators/trials.hpp>

namespace lw::validators {
namespace {

using formats::Check;
using formats::Failure;
using formats::RecordedRun;
using formats::Status;

void count_run(Check& check, const Harness& harness, const Run& run) {
  const std::uint64_t elements = run.trials * harness.setup().output_elements();
  check.variants = std::max(check.variants, run.variant + 1);
  check.elements += elements;
  check.elements_by_inputs[name(run.inputs)] += elements;
}

Failure& fail(Check& check, const Harness& harness, const Run& run) {
  check.status = Status::failed;
  return check.failure.emplace(Failure{.variant = harness.setup().label, .inputs = name(run.inputs)});
}

/// Inputs count too: most are packed through the layouts, so a changed layout could otherwise cancel itself.
std::uint64_t digest_trials(std::uint64_t so_far, const Setup& setup, std::span<const Word> trials,
                            std::span<const Word> outputs) {
  for (std::size_t i = 0; i < trials.size() / setup.input_words; ++i) {
    so_far = formats::digest(so_far, trial_at(trials, i, setup.input_words));
    so_far = formats::digest(so_far, trial_at(outputs, i, setup.output_words));
  }
  return so_far;
}

class LiveCheck {
 public:
  LiveCheck(Executor& executor, const reference::Model& model, const CheckSettings& settings)
      : executor_(&executor), harnesses_(harnesses_for(model)), settings_(settings), result_{blank_check(model.form)} {}

  FormCheck run() && {
    for (const Run& run : runs_for(harnesses_, settings_.level)) {
      try {
        execute(run);
        continue;
      } catch (const CannotRun& error) {
        result_.check.status = Status::skipped;
        result_.check.reason = error.what();
      } catch (const KernelFault& error) {
        result_.lost_gpu = true;
        fault(run, error.what());
      } catch (const runtime::CompileError& error) {
        fault(run, error.what());
      }
      result_.runs.clear();
      break;
    }
    return std::move(result_);
  }

 private:
  void fault(const Run& run, const char* what) {
    Failure& failure = fail(result_.check, *harnesses_[run.variant], run);
    failure.kind = "fault";
    failure.cause = what;
  }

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
      Failure& failure = fail(result_.check, harness, run);
      failure.trial = recorded.sample_trial;
      failure.sm = got.sms[index];
      explain(harness, failed, failure);
    });
    count_run(result_.check, harness, run);
    result_.runs.push_back(std::move(recorded));
  }

  void explain(const Harness& harness, const FailedTrial& failed, Failure& failure) {
    failure.first = first_mismatch(harness, failed.expected, failed.got);
    const Verdict verdict = classify(*executor_, harness, failed);
    failure.kind = verdict.kind;
    failure.cause = verdict.cause;
    const auto* multiply = dynamic_cast<const MultiplyHarness*>(&harness);
    if (multiply != nullptr && verdict.repeats) failure.shrunk = shrink(*executor_, *multiply, failed.inputs);
  }

  Executor* executor_;
  Harnesses harnesses_;
  CheckSettings settings_;
  FormCheck result_;
};

/// A run of a recording, if this release has it and could have made it.
Run known_run(const Harnesses& harnesses, const RecordedRun& recorded) {
  constexpr int most_trials = 1 << 20;
  const Form& form = harnesses.front()->setup().form;
  const Run run{recorded.variant, static_cast<InputClass>(recorded.inputs), recorded.trials};
  if (run.variant >= std::ssize(harnesses) || std::ranges::count(input_classes(form), run.inputs) == 0 ||
      run.trials > most_trials) {
    throw BadInput(
        fmt::format("the recording checks {} in a way that this lanewise lacks; upgrade it.", spelling(form)));
  }
  return run;
}

}  // namespace

Check blank_check(const Form& form) { return {.name = spelling(form), .group = group_of(form)}; }

FormCheck check_form(Executor& executor, const reference::Model& model, const CheckSettings& settings) {
  return LiveCheck(executor, model, settings).run();
}

Check replay_form(const reference::Model& model, const formats::RecordedForm& recorded, std::uint64_t seed) {
  Check check = blank_check(model.form);
  const Harnesses harnesses = harnesses_for(model);
  for (const RecordedRun& recorded_run : recorded.runs) {
    const Run run = known_run(harnesses, recorded_run);
    const Harness& harness = *harnesses[run.variant];
    count_run(check, harness, run);
    std::uint64_t digest = 0;
    for_each_batch(harness, run, seed, [&](int /*first*/, std::span<const Word> trials) {
      digest = digest_trials(digest, harness.setup(), trials, harness.expect_all(trials));
    });
    const std::vector<Word> sampled = harness.expect_all(make_trials(harness, run, seed, recorded_run.sample_trial, 1));
    const bool sample_differs = compare(harness.setup(), sampled, recorded_run.sample).count != 0;
    const bool has_better_failure = check.failure && (check.failure->first || !sample_differs);
    if ((digest == recorded_run.digest && !sample_differs) || has_better_failure) continue;

    Failure& failure = fail(check, harness, run);
    failure.kind = "replay";
    failure.cause = "the model does not give what the recorded GPU gave.";
    if (sample_differs) {
      failure.trial = recorded_run.sample_trial;
      failure.first = first_mismatch(harness, sampled, recorded_run.sample);
    } else {
      failure.cause += " The recording holds only a digest of the trials that differ.";
    }
  }
  if (recorded.runs.empty()) {
    check.status = Status::failed;
    check.failure = {.kind = "fault", .cause = "its kernel faulted or hung on the recorded GPU."};
  }
  return check;
}

}  // namespace lw::validators
