#include <lanewise/validators/soak.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <list>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/runtime/buffer.hpp>
#include <lanewise/runtime/children.hpp>
#include <lanewise/runtime/compiler.hpp>
#include <lanewise/runtime/errors.hpp>
#include <lanewise/runtime/machine.hpp>
#include <lanewise/runtime/module.hpp>
#include <lanewise/runtime/parallel.hpp>
#include <lanewise/runtime/sensors.hpp>
#include <lanewise/validators/issues.hpp>
#include <lanewise/validators/numerics_discovery.hpp>
#include <lanewise/validators/repeat.hpp>
#include <lanewise/validators/trials.hpp>

namespace lw::validators {
namespace {

using formats::Check;
using formats::Json;
using Clock = std::chrono::steady_clock;

constexpr int block_threads = 256;
constexpr auto burst = std::chrono::milliseconds(100);
constexpr auto hang_limit = std::chrono::seconds(20);

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

/// What each trial's accumulator holds after the kernel's chain.
std::vector<Word> known_answers(const MultiplyHarness& harness, std::span<const Word> trials) {
  std::vector<Word> answers;
  for (int i = 0; i < soak_trials; ++i) {
    reference::RawOperands raw = harness.read(trial_at(trials, i, harness.setup().input_words));
    for (int step = 0; step < soak_chain; ++step) raw.c = harness.evaluator().evaluate(raw);
    answers.insert(answers.end(), raw.c.begin(), raw.c.end());
  }
  return answers;
}

/// One form's kernel, data and log on the GPU.
class Load {
 public:
  Load(const runtime::Device& device, const reference::Model& model, const runtime::Binary& binary, std::uint64_t seed,
       bool plant_fault)
      : harness_(model, standard_issues(model.form).front()),
        kernel_(runtime::Module(device, binary).kernel("soak_kernel")),
        sms_(device.sm_count) {
    const Run run{.inputs = is_float(model.form.a) ? InputClass::normal : InputClass::random_bits};
    const std::vector<Word> trials = make_trials(harness_, run, seed, 0, soak_trials);
    std::vector<Word> answers = known_answers(harness_, trials);
    if (plant_fault) answers[0] ^= 1;
    inputs_ = runtime::Buffer<Word>(trials);
    answers_ = runtime::Buffer<Word>(answers);
    log_.fill_bytes(0);
  }

  /// Runs for about one burst, and reads the sensors half-way through it.
  runtime::Reading run(const runtime::Sensors& sensors) {
    const Setup& setup = harness_.setup();
    const int shared_bytes = launch_shared_bytes(setup.shared_bytes);
    const int blocks = sms_ * kernel_.blocks_per_sm(block_threads, shared_bytes);
    const CheckLaunch known{inputs_.data(),    answers_.data(),    nullptr,     nullptr,
                            setup.input_words, setup.output_words, setup.choice};
    const Clock::time_point start = Clock::now();
    kernel_.launch({.grid = {blocks}, .block = {block_threads}, .shared_bytes = shared_bytes},
                   SoakLaunch{known, log_.data(), rounds_});
    const bool ended_early = runtime::wait_for(nullptr, burst / 2);
    runtime::Reading reading = sensors.read();
    if (!runtime::wait_for(nullptr, hang_limit)) throw KernelFault("the kernel hung.");
    const double seconds = seconds_since(start);
    seconds_ += seconds;
    chains_ += std::uint64_t{1} * blocks * block_threads / setup.threads * rounds_;
    if (ended_early) rounds_ *= seconds < 0.01 ? 8 : 2;
    return reading;
  }

  [[nodiscard]] Check check() const {
    Check check = soak_check(harness_, log_.download().front(), sms_);
    check.elements = chains_ * harness_.setup().output_elements();
    const double operations = 2.0 * multiply_adds(harness_.setup().form) * soak_chain * static_cast<double>(chains_);
    check.reason += fmt::format(", {:.0f} TOP/s", operations / seconds_ / 1e12);
    return check;
  }

  [[nodiscard]] const Form& form() const { return harness_.setup().form; }

 private:
  MultiplyHarness harness_;
  runtime::Kernel kernel_;
  int sms_;
  runtime::Buffer<Word> inputs_;
  runtime::Buffer<Word> answers_;
  runtime::Buffer<SoakLog> log_{1};
  int rounds_ = 16;
  std::uint64_t chains_ = 0;
  double seconds_ = 0;
};

/// An unknown GPU's known answers come from rows fitted to it. Empty if a kernel faulted or hung on the way.
std::optional<Models> fitted_models(int gpu, const SuiteOptions& suite, std::span<const Form> forms,
                                    const runtime::Send& send) {
  // Never destroyed: freeing memory would wait for a hung kernel.
  Executor& executor = *suite.open(gpu).release();
  const Models models = suite.models(executor.arch());
  const std::vector<RowKind> rows = rows_of(forms);
  std::vector<formats::NumericsFinding> findings(rows.size());
  try {
    runtime::parallel_for(rows.size(), [&](std::size_t i) {
      const FormCheck result = discover_numerics(executor, rows[i], models, suite.settings.seed);
      Json message{{"check", result.check}};
      if (result.numerics) message["numerics"] = findings[i] = *result.numerics;
      send(message);
      if (result.lost_gpu) throw Abandoned();
    });
  } catch (const Abandoned&) {
    return std::nullopt;
  }
  return with_rows(models, formats::fitted_rows(findings));
}

void soak_gpu(int gpu, const SuiteOptions& suite, const SoakOptions& options, const runtime::Send& send) {
  const runtime::Device device = runtime::open_device(gpu);
  const runtime::Sensors sensors(device);
  send({{"machine", runtime::describe_machine(device)}});
  const std::vector<Form> forms = soak_forms(suite.pattern, device.arch);
  const std::optional<Models> models =
      reference::is_known(device.arch) ? suite.models(device.arch) : fitted_models(gpu, suite, forms, send);
  if (!models) return;
  std::vector<runtime::Source> sources;
  sources.reserve(forms.size());
  for (const Form& form : forms) sources.push_back({.text = soak_source(form), .target = device.compile_target});
  const std::vector<runtime::Binary> binaries = runtime::compile_all(sources);
  // Never destroyed: freeing memory would wait for a hung kernel, and the process is about to end.
  std::list<Load>& loads = *std::make_unique<std::list<Load>>().release();
  for (std::size_t i = 0; i < forms.size(); ++i) {
    loads.emplace_back(device, (*models)(forms[i]), binaries[i], suite.settings.seed, options.plant_fault);
  }

  const Clock::time_point start = Clock::now();
  do {
    for (Load& load : loads) {
      try {
        const runtime::Reading reading = load.run(sensors);
        const formats::Conditions conditions{seconds_since(start), reading.sm_clock_mhz, reading.watts, reading.celsius,
                                             reading.throttle_reasons};
        send({{"check", load.check()}, {"conditions", conditions}});
      } catch (const std::runtime_error& error) {
        Check check = detail::blank_soak_check(load.form());
        check.status = formats::Status::failed;
        check.failure = {.kind = "fault",
                         .cause = fmt::format("after {:.0f} s: {}", seconds_since(start), error.what())};
        return send({{"check", check}});
      }
    }
  } while (seconds_since(start) < options.seconds);
}

/// Keeps a form's latest report. Its first failure stays, with the conditions under which it came.
void update(formats::Validation& validation, int gpu, const Json& message) {
  auto check = message.at("check").get<Check>();
  check.gpu = gpu;
  if (message.contains("numerics")) {
    validation.numerics.emplace_back(message.at("numerics").get<formats::NumericsFinding>()).gpu = gpu;
    validation.fitted_gpus.insert(gpu);
  }
  auto known =
      std::ranges::find_if(validation.checks, [&](const Check& c) { return c.gpu == gpu && c.name == check.name; });
  if (known == validation.checks.end()) known = validation.checks.emplace(known);
  if (message.contains("conditions")) {
    const auto conditions = message.at("conditions").get<formats::Conditions>();
    validation.conditions[gpu].add(conditions);
    if (check.failure && !known->failure) known->reason = formats::conditions_text(conditions);
    if (check.failure) check.failure->cause += fmt::format(" The first came {}.", check.reason = known->reason);
  }
  *known = std::move(check);
}

}  // namespace

std::string soak_source(const Form& form) {
  return fmt::format(
      "#include <lanewise/validators/soak_kernel.cuh>\nusing namespace lw;\nusing namespace lw::validators;\n"
      "extern \"C\" __global__ __launch_bounds__({}) void soak_kernel(const SoakLaunch launch) {{ soak<{}>(launch); "
      "}}\n",
      block_threads, detail::form_expression(form));
}

formats::Validation soak(const SuiteOptions& suite, const SoakOptions& options) {
  forms_matching(suite.pattern);  // A bad pattern is reported before a missing GPU is.
  formats::Validation validation{.level = "soak", .seed = suite.settings.seed};
  std::vector<runtime::ChildWork> works;
  works.reserve(suite.gpus.size());
  for (const int gpu : suite.gpus)
    works.emplace_back([&, gpu](const runtime::Send& send) { soak_gpu(gpu, suite, options, send); });
  const runtime::ChildrenEnd end = runtime::run_children(works, [&](std::size_t child, const Json& message) {
    const int gpu = suite.gpus[child];
    if (message.contains("machine")) return void(message.at("machine").get_to(validation.machines[gpu]));
    update(validation, gpu, message);
    const formats::ConditionsRange& range = validation.conditions[gpu];
    suite.progress(static_cast<std::size_t>(range.seconds), static_cast<std::size_t>(options.seconds),
                   fmt::format("seconds, {} failed", validation.count(formats::Status::failed)));
  });
  validation.interrupted = end.interrupted;
  for (std::size_t i = 0; i < works.size(); ++i) {
    const auto& death = end.deaths[i];
    if (!death) continue;
    validation.checks.push_back({.name = "soak",
                                 .kind = "soak",
                                 .group = "soak",
                                 .gpu = suite.gpus[i],
                                 .status = formats::Status::failed,
                                 .failure = formats::Failure{"fault", *death + "."}});
  }
  for (Check& check : validation.checks) {
    if (!check.failure) continue;
    const std::string pattern = check.name == "soak" || check.kind != "soak" ? "" : check.name;
    check.failure->repeat =
        detail::repeat_command(pattern, fmt::format("--soak {}", options.seconds), suite.settings.seed, check.gpu);
  }
  return validation;
}

}  // namespace lw::validators
