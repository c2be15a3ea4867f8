#include <lanewise/validators/suite/replay.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <mutex>
#include <set>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/ptx_atoms/tcgen05/catalogue.hpp>
#include <lanewise/support/parallel.hpp>
#include <lanewise/validators/discovery/numerics.hpp>
#include <lanewise/validators/harness/outcome.hpp>
#include <lanewise/validators/harness/trials.hpp>
#include <lanewise/validators/suite/tcgen05.hpp>

namespace lw::validators {
namespace {

/// A run of a recording, if this release has it and could have made it.
Run known_run(const Harnesses& harnesses, const RecordedRun& recorded, const std::string& form_name) {
  constexpr int most_trials = 1 << 20;
  const Form& form = harnesses.front()->setup().form;
  const Run run{recorded.variant, static_cast<InputClass>(recorded.inputs), recorded.trials};
  if (run.variant >= std::ssize(harnesses) || std::ranges::count(input_classes(form), run.inputs) == 0 ||
      run.trials > most_trials) {
    throw BadInput(fmt::format("the recording checks {} in a way that this lanewise lacks; upgrade it.", form_name));
  }
  return run;
}

Check replay_runs(Check check, const Harnesses& harnesses, const RecordedForm& recorded, std::uint64_t seed) {
  for (const RecordedRun& recorded_run : recorded.runs) {
    const Run run = known_run(harnesses, recorded_run, check.name);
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

    Failure& failure = fail(check, failure_kind::replay, "the model does not give what the recorded GPU gave.");
    locate(failure, harness, run);
    if (sample_differs) {
      failure.trial = recorded_run.sample_trial;
      failure.first = first_mismatch(harness, sampled, recorded_run.sample);
    } else {
      failure.cause += " The recording holds only a digest of the trials that differ.";
    }
  }
  if (recorded.runs.empty()) fail(check, failure_kind::fault, "its kernel faulted or hung on the recorded GPU.");
  return check;
}

Check replay_form(const Models& models, const RecordedForm& recorded, std::uint64_t seed) {
  if (!tcgen05::is_meant(recorded.form)) {
    const reference::Model model = models(parse_form(recorded.form));
    return replay_runs(blank_check(model.form), harnesses_for(model), recorded, seed);
  }
  const tcgen05::Form form = tcgen05::parse_form(recorded.form);
  if (!why_unchecked(form).empty())
    throw BadInput(fmt::format("the recording checks {}, which this lanewise cannot; upgrade it.", recorded.form));
  return replay_runs(blank_check(form), harnesses_for(form), recorded, seed);
}

}  // namespace

Validation replay(const Recording& recording, const SuiteOptions& options) {
  std::set<std::string> wanted;
  for (const Form& form : forms_matching(options.pattern)) wanted.insert(spelling(form));
  for (const tcgen05::Form& form : tcgen05::matching_forms(options.pattern)) wanted.insert(full_name(form));
  std::vector<const RecordedForm*> chosen;
  for (const RecordedForm& recorded : recording.forms) {
    if (options.pattern.empty() || wanted.contains(recorded.form)) chosen.push_back(&recorded);
  }
  if (chosen.empty()) {
    throw BadInput(fmt::format("the recording holds no form that matches '{}'; try a wider pattern.", options.pattern));
  }

  Validation validation{.source = output::Source::recording,
                        .machines = {{0, recording.machine}},
                        .level = recording.level,
                        .seed = recording.seed,
                        .checks = std::vector<Check>(chosen.size())};
  const Arch arch = parse_arch(recording.machine.arch);
  const Models models = with_rows(options.models(arch), recording.fitted_rows);
  if (!recording.fitted_rows.empty() && !reference::is_known(arch)) validation.fitted_gpus = {0};
  std::mutex progress_mutex;
  std::size_t done = 0;
  support::parallel_for(chosen.size(), [&](std::size_t i) {
    validation.checks[i] = replay_form(models, *chosen[i], recording.seed);
    const std::scoped_lock lock(progress_mutex);
    options.progress(++done, chosen.size(), validation.checks[i].group);
  });
  return validation;
}

}  // namespace lw::validators
