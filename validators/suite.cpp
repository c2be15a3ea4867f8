#include <lanewise/validators/suite.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/runtime/parallel.hpp>
#include <lanewise/validators/children.hpp>

namespace lw::validators {
namespace {

using formats::Check;
using formats::Json;
using formats::Status;

/// One GPU's share of the suite. The parent keeps it, and each child starts from a copy.
class GpuRun {
 public:
  GpuRun(int gpu, const SuiteOptions& options) : gpu_(gpu), options_(&options) {}

  [[nodiscard]] std::size_t done() const { return ended_.size(); }
  [[nodiscard]] std::size_t total() const { return planned_.size(); }
  [[nodiscard]] bool finished() const { return !planned_.empty() && done() == total(); }

  /// In the child.
  void work(const Send& send) const {
    // Never destroyed: freeing memory would wait for a hung kernel, and the process is about to end.
    Executor& executor = *options_->open(gpu_).release();
    const Models models = options_->models(executor.arch());
    std::vector<Form> forms = forms_to_check(options_->pattern, executor.arch(), options_->settings.level);
    std::vector<Check> planned;
    std::ranges::transform(forms, std::back_inserter(planned), blank_check);
    send(
        {{"planned", planned}, {"machine", executor.machine()}, {"on_gpu", executor.source() == formats::Source::gpu}});

    std::erase_if(forms, [&](const Form& form) { return ended_.contains(spelling(form)); });
    std::atomic<bool> lost_gpu = false;
    const auto report = [&](const FormCheck& result) {
      if (result.lost_gpu) lost_gpu = true;
      const std::string runs = formats::encode_runs(result.runs);
      send({{"check", result.check}, {"runs", Json::binary({runs.begin(), runs.end()})}});
    };
    if (!seeking_crash_) return check_forms(executor, models, forms, options_->settings, report);
    for (std::size_t i = 0; i < forms.size() && !lost_gpu; ++i) {
      send({{"begun", spelling(forms[i])}});
      report(check_form(executor, models(forms[i]), options_->settings));
    }
  }

  void receive(const Json& message) {
    if (message.contains("planned")) {
      message.at("planned").get_to(planned_);
      message.at("machine").get_to(machine_);
      source_ = message.at("on_gpu") == true ? formats::Source::gpu : formats::Source::model;
    } else if (message.contains("begun")) {
      message.at("begun").get_to(begun_);
    } else {
      const auto& runs = message.at("runs").get_binary();
      FormCheck result{message.at("check").get<Check>(), formats::decode_runs(std::string(runs.begin(), runs.end()))};
      const std::string name = result.check.name;
      ended_[name] = std::move(result);
      begun_.clear();
    }
  }

  /// A child that dies with many checks under way names no culprit, so the next one runs them one at a time.
  void child_died(const std::string& how) {
    if (planned_.empty() || (seeking_crash_ && begun_.empty())) {
      throw std::runtime_error(fmt::format("GPU {} could not be opened: {}.", gpu_, how));
    }
    if (seeking_crash_) {
      Check check = *std::ranges::find(planned_, begun_, &Check::name);
      check.status = Status::failed;
      check.failure = {.kind = "fault", .cause = how + "."};
      ended_[std::exchange(begun_, "")] = {check};
    }
    seeking_crash_ = !seeking_crash_;
  }

  void add_to(SuiteResult& result) const {
    const CheckSettings& settings = options_->settings;
    result.validation.source = source_;
    result.validation.machines[gpu_] = machine_;
    formats::Recording& recording = result.recordings[gpu_] = {source_, machine_, name(settings.level), settings.seed};
    for (Check check : planned_) {
      const auto found = ended_.find(check.name);
      if (found == ended_.end()) {
        check.status = Status::skipped;
        check.reason = "the run was interrupted";
      } else {
        check = found->second.check;
        recording.forms.push_back({check.name, check.status == Status::passed, found->second.runs});
      }
      check.gpu = gpu_;
      if (check.failure) {
        check.failure->repeat = fmt::format("lanewise validate {} --level {} --seed {} --gpu {}", check.name,
                                            name(settings.level), settings.seed, gpu_);
      }
      result.validation.checks.push_back(std::move(check));
    }
  }

 private:
  int gpu_;
  const SuiteOptions* options_;
  formats::Machine machine_;
  formats::Source source_ = formats::Source::gpu;
  std::vector<Check> planned_;
  std::map<std::string, FormCheck> ended_;
  bool seeking_crash_ = false;
  std::string begun_;
};

/// Gives each unfinished GPU a child. False if the user interrupted them.
bool run_round(std::vector<GpuRun>& runs, const SuiteOptions& options) {
  std::vector<GpuRun*> unfinished;
  std::vector<ChildWork> works;
  for (GpuRun& run : runs) {
    if (run.finished()) continue;
    unfinished.push_back(&run);
    works.emplace_back([&run](const Send& send) { run.work(send); });
  }
  const auto receive = [&](std::size_t child, const Json& message) {
    unfinished[child]->receive(message);
    std::size_t done = 0;
    std::size_t total = 0;
    for (const GpuRun& run : runs) {
      done += run.done();
      total += run.total();
    }
    options.progress(done, total, message.contains("check") ? message.at("check").value("group", "") : "");
  };
  const ChildrenEnd end = run_children(works, receive, options.silence_limit);
  for (std::size_t i = 0; i < works.size() && !end.interrupted; ++i) {
    if (const auto& death = end.deaths[i]) unfinished[i]->child_died(*death);
  }
  return !end.interrupted;
}

}  // namespace

SuiteResult run_suite(const SuiteOptions& options) {
  forms_matching(options.pattern);  // A bad pattern is reported before a missing GPU is.
  std::vector<GpuRun> runs;
  runs.reserve(options.gpus.size());
  for (const int gpu : options.gpus) runs.emplace_back(gpu, options);
  SuiteResult result{{.level = name(options.settings.level), .seed = options.settings.seed}};
  while (!result.validation.interrupted && !std::ranges::all_of(runs, &GpuRun::finished)) {
    result.validation.interrupted = !run_round(runs, options);
  }
  for (const GpuRun& run : runs) run.add_to(result);
  return result;
}

void check_forms(Executor& executor, const Models& models, std::span<const Form> forms, const CheckSettings& settings,
                 const std::function<void(const FormCheck&)>& report) {
  // Several kernels to a module spread the cost of parsing the headers; more would leave cores idle at the end.
  const std::size_t per_module = std::clamp<std::size_t>(forms.size() / runtime::usable_cores() / 4, 1, 6);
  const auto check_module = [&](std::size_t module) {
    const std::size_t first = module * per_module;
    std::vector<reference::Model> module_models;
    std::vector<KernelCode> kernels;
    for (const Form& form : forms.subspan(first, std::min(per_module, forms.size() - first))) {
      module_models.push_back(models(form));
      kernels.push_back(harnesses_for(module_models.back()).front()->setup().kernel);
    }
    executor.prepare(kernels);
    for (const reference::Model& model : module_models) {
      const FormCheck result = check_form(executor, model, settings);
      report(result);
      if (result.lost_gpu) throw Abandoned();
    }
  };
  try {
    runtime::parallel_for(ceil_div(forms.size(), per_module), check_module);
  } catch (const Abandoned&) {
    return;
  }
}

}  // namespace lw::validators
