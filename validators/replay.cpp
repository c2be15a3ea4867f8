#include <fmt/core.h>
#include <algorithm>
#include <mutex>
#include <set>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/runtime/parallel.hpp>
#include <lanewise/validators/numerics_discovery.hpp>
#include <lanewise/validators/suite.hpp>

namespace lw::validators {

formats::Validation replay(const formats::Recording& recording, const SuiteOptions& options) {
  std::set<std::string> wanted;
  for (const Form& form : forms_matching(options.pattern)) wanted.insert(spelling(form));
  std::vector<const formats::RecordedForm*> chosen;
  for (const formats::RecordedForm& recorded : recording.forms) {
    if (options.pattern.empty() || wanted.contains(recorded.form)) chosen.push_back(&recorded);
  }
  if (chosen.empty()) {
    throw BadInput(fmt::format("the recording holds no form that matches '{}'; try a wider pattern.", options.pattern));
  }

  formats::Validation validation{.source = formats::Source::recording,
                                 .machines = {{0, recording.machine}},
                                 .level = recording.level,
                                 .seed = recording.seed,
                                 .checks = std::vector<formats::Check>(chosen.size())};
  const Models models = with_rows(options.models(parse_arch(recording.machine.arch)), recording.fitted_rows);
  if (!recording.fitted_rows.empty()) validation.fitted_gpus = {0};
  std::mutex progress_mutex;
  std::size_t done = 0;
  runtime::parallel_for(chosen.size(), [&](std::size_t i) {
    validation.checks[i] = replay_form(models(parse_form(chosen[i]->form)), *chosen[i], recording.seed);
    const std::scoped_lock lock(progress_mutex);
    options.progress(++done, chosen.size(), validation.checks[i].group);
  });
  return validation;
}

}  // namespace lw::validators
