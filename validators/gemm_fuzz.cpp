#include <lanewise/validators/gemm_fuzz.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/gemm/instance.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/cache.hpp>
#include <lanewise/runtime/machine.hpp>
#include <lanewise/runtime/parallel.hpp>
#include <lanewise/validators/gemm.hpp>
#include <lanewise/validators/gemm_cases.hpp>

namespace lw::validators {
namespace {

using formats::Json;

std::string kernel_of(const GemmCase& drawn) { return gemm::kernel_name(drawn.config, drawn.problem.fusion); }

/// In a child: lists the cases, and fills the cache on every core. A failure to compile shows later, with its case.
void prepare(const GemmFuzz& fuzz, const runtime::Send& send) {
  const runtime::Device device = runtime::open_device(fuzz.gpu);
  const std::vector<GemmCase> cases = gemm_cases(device, fuzz.count, fuzz.seed);
  std::vector<runtime::Source> sources{gemm_verifier_source(device.compile_target),
                                       gemm::repack_source(device.compile_target)};
  Json listed = Json::array();
  for (int i = fuzz.only.value_or(0); i <= fuzz.only.value_or(fuzz.count - 1); ++i) {
    const GemmCase& drawn = cases.at(i);
    listed.push_back({{"index", i}, {"problem", gemm::describe(drawn.problem)}, {"kernel", kernel_of(drawn)}});
    runtime::Source source = gemm::kernel_source(drawn.config, device.compile_target, drawn.problem.fusion);
    if (source.name != sources.back().name) sources.push_back(std::move(source));
  }
  send({{"machine", runtime::describe_machine(device)}, {"cases", listed}});
  if (!runtime::cache_folder()) return;
  runtime::parallel_for(sources.size(), [&](std::size_t i) {
    std::string outcome = "compiled";
    try {
      runtime::compile(sources[i]);
    } catch (const runtime::CompileError&) {
      outcome = "refused";
    }
    send({{outcome, sources[i].name}, {"of", sources.size()}});
  });
}

/// In a child: runs `pending` in order, and stops once the GPU is of no further use.
void run_cases(const GemmFuzz& fuzz, const std::vector<int>& pending, const runtime::Send& send) {
  const runtime::Device device = runtime::open_device(fuzz.gpu);
  const std::vector<GemmCase> cases = gemm_cases(device, fuzz.count, fuzz.seed);
  const GemmVerifier verifier(device);
  std::optional<gemm::Kernel> kernel;
  for (const int index : pending) {
    const GemmCase& drawn = cases.at(index);
    send({{"started", index}});
    try {
      if (!kernel || kernel->name() != kernel_of(drawn)) kernel.emplace(device, drawn.config, drawn.problem.fusion);
      const std::vector candidates{candidate_of(gemm::Plan(*kernel, drawn.problem, drawn.splits))};
      const GemmVerdict verdict = verifier.verify(drawn.problem, candidates, fuzz.seed + index).front();
      send({{"status", verdict.passed() ? "passed" : "failed"},
            {"reason", verdict.failure},
            {"worst_error", verdict.worst_error}});
    } catch (const Unavailable& reason) {
      send({{"status", "skipped"}, {"reason", reason.what()}});
    } catch (const runtime::DeviceError& fault) {
      send({{"fault", fault.what()}});
      return;
    } catch (const std::exception& error) {
      send({{"status", "failed"}, {"reason", error.what()}});
    }
  }
}

class Campaign {
 public:
  using Run = std::function<void(const std::vector<int>&, const runtime::Send&)>;

  Campaign(const GemmFuzz& fuzz, const Run& run) : fuzz_(fuzz), run_(run) {}

  Json run(const runtime::ChildWork& prepare) {
    std::size_t compiled = 0;
    const auto on_prepared = [&](std::size_t, const Json& message) {
      if (!message.contains("cases")) return fuzz_.progress(++compiled, message.at("of"), "compiling");
      machine_ = message.at("machine");
      cases_ = message.at("cases");
    };
    runtime::ChildrenEnd end = runtime::run_children({prepare}, on_prepared);
    if (end.deaths.front()) throw std::runtime_error("The kernels could not be compiled: " + *end.deaths.front());
    while (!end.interrupted && !pending().empty()) end = run_child();
    return result(end.interrupted);
  }

 private:
  [[nodiscard]] std::vector<int> pending() const {
    std::vector<int> indices;
    for (const Json& entry : cases_) {
      if (!entry.contains("status")) indices.push_back(entry.at("index"));
    }
    return indices;
  }

  runtime::ChildrenEnd run_child() {
    const std::vector<int> indices = pending();
    Json* current = nullptr;
    std::optional<std::string> fault;
    const auto receive = [&](std::size_t, const Json& message) {
      if (message.contains("started")) {
        const std::size_t place = message.at("started").get<int>() - fuzz_.only.value_or(0);
        current = &cases_.at(place);
        fuzz_.progress(place, cases_.size(), current->at("kernel").get<std::string>());
      } else if (message.contains("fault")) {
        fault = message.at("fault");
      } else {
        current->update(message);
      }
    };
    runtime::ChildrenEnd end =
        runtime::run_children({[&](const runtime::Send& send) { run_(indices, send); }}, receive, fuzz_.time_limit);
    if (!fault) fault = end.deaths.front();
    if (!fault || end.interrupted) return end;
    if (current == nullptr) throw Unavailable("The GPU could not be opened again: " + *fault);
    give_up_on(*current, *fault);
    return end;
  }

  void give_up_on(Json& culprit, const std::string& fault) {
    culprit.update({{"status", "failed"}, {"reason", "It faulted or hung: " + fault}});
    for (Json& entry : cases_) {
      if (entry.contains("status") || entry.at("kernel") != culprit.at("kernel")) continue;
      entry.update({{"status", "skipped"}, {"reason", "Its kernel faulted or hung on an earlier problem."}});
    }
  }

  Json result(bool interrupted) {
    std::set<std::string> kernels;
    double worst = 0;
    for (Json& entry : cases_) {
      if (!entry.contains("status")) entry.update({{"status", "skipped"}, {"reason", "The run was interrupted."}});
      entry["command"] = fmt::format("lanewise gemm --fuzz {} --seed {} --only {}", fuzz_.count, fuzz_.seed,
                                     entry.at("index").get<int>());
      kernels.insert(entry.at("kernel").get<std::string>());
      worst = std::max(worst, entry.value("worst_error", 0.0));
    }
    Json json = formats::make_result("gemm-fuzz", formats::Source::gpu, machine_);
    json.update(
        {{"seed", fuzz_.seed}, {"kernels", kernels.size()}, {"interrupted", interrupted}, {"worst_error", worst}});
    for (const char* status : {"passed", "failed", "skipped"}) {
      json[status] = std::ranges::count_if(cases_, [&](const Json& entry) { return entry.at("status") == status; });
    }
    json["cases"] = cases_;
    return json;
  }

  const GemmFuzz& fuzz_;
  const Run& run_;
  formats::Machine machine_;
  Json cases_ = Json::array();
};

}  // namespace

Json detail::run_campaign(const GemmFuzz& fuzz, const runtime::ChildWork& prepare, const Campaign::Run& run) {
  return Campaign(fuzz, run).run(prepare);
}

Json fuzz_gemm(const GemmFuzz& fuzz) {
  if (fuzz.count < 1 || fuzz.only.value_or(0) < 0 || fuzz.only.value_or(0) >= fuzz.count) {
    throw BadInput("A campaign needs at least one problem, and --only counts its problems from 0.");
  }
  return detail::run_campaign(
      fuzz, [&](const runtime::Send& send) { prepare(fuzz, send); },
      [&](const std::vector<int>& pending, const runtime::Send& send) { run_cases(fuzz, pending, send); });
}

}  // namespace lw::validators
