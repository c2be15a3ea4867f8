#include <lanewise/validators/gemm_campaign.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::validators::detail {
namespace {

using formats::FuzzCase;
using formats::FuzzOutcome;
using formats::Json;
using formats::Status;

namespace key {
constexpr const char* machine = "machine";
constexpr const char* cases = "cases";
constexpr const char* sources = "sources";
constexpr const char* started = "started";
constexpr const char* ended = "ended";
constexpr const char* fault = "fault";
}  // namespace key

class Campaign {
 public:
  Campaign(const GemmFuzz& fuzz, const RunCases& run) : fuzz_(fuzz), run_(run), result_{.seed = fuzz.seed} {}

  formats::FuzzResult run(const PrepareCases& prepare) {
    std::size_t compiled = 0;
    const auto on_prepared = [&](std::size_t, const Json& message) {
      if (message.contains(key::sources)) return fuzz_.progress(++compiled, message.at(key::sources), "compiling");
      result_.machine = message.at(key::machine);
      message.at(key::cases).get_to(result_.cases);
    };
    runtime::ChildrenEnd end =
        runtime::run_children({[&](const runtime::Send& send) { prepare(Reporter(send)); }}, on_prepared);
    if (end.deaths.front()) throw std::runtime_error("The kernels could not be compiled: " + *end.deaths.front());
    std::string why_not_run = "The run was interrupted.";
    try {
      while (!end.interrupted && !pending().empty()) end = run_child();
    } catch (const std::runtime_error& error) {
      if (result_.count(Status::failed) == 0) throw;
      why_not_run = error.what();  // A GPU may not come back from a fault, which is still to be reported.
    }
    result_.interrupted = end.interrupted;
    for (FuzzCase& one : result_.cases) {
      if (!one.outcome) one.outcome = FuzzOutcome{Status::skipped, why_not_run};
      one.command = fmt::format("lanewise gemm --fuzz {} --seed {} --only {} --gpu {}", fuzz_.count, fuzz_.seed,
                                one.index, fuzz_.gpu);
    }
    return result_;
  }

 private:
  [[nodiscard]] std::vector<int> pending() const {
    std::vector<int> indices;
    for (const FuzzCase& one : result_.cases) {
      if (!one.outcome) indices.push_back(one.index);
    }
    return indices;
  }

  runtime::ChildrenEnd run_child() {
    const std::vector<int> indices = pending();
    FuzzCase* current = nullptr;
    std::optional<std::string> fault;
    const auto receive = [&](std::size_t, const Json& message) {
      if (message.contains(key::started)) {
        const std::size_t place = message.at(key::started).get<int>() - fuzz_.only.value_or(0);
        current = &result_.cases.at(place);
        fuzz_.progress(place, result_.cases.size(), current->kernel);
      } else if (message.contains(key::fault)) {
        fault = message.at(key::fault);
      } else {
        current->outcome = message.at(key::ended).get<FuzzCase>().outcome;
      }
    };
    runtime::ChildrenEnd end = runtime::run_children(
        {[&](const runtime::Send& send) { run_(indices, Reporter(send)); }}, receive, fuzz_.time_limit);
    if (!fault) fault = end.deaths.front();
    if (!fault || end.interrupted) return end;
    if (current == nullptr) throw Unavailable("The GPU could not be opened again: " + *fault);
    give_up_on(*current, *fault);
    return end;
  }

  void give_up_on(FuzzCase& culprit, const std::string& fault) {
    // A death between two problems counts against the one that last used the GPU.
    const char* when = culprit.outcome ? "It ended, but then its process was lost: " : "It faulted or hung: ";
    FuzzOutcome outcome = culprit.outcome.value_or(FuzzOutcome{});
    outcome.reason += (outcome.reason.empty() ? "" : " ") + (when + fault);
    outcome.status = Status::failed;
    culprit.outcome = outcome;
    for (FuzzCase& one : result_.cases) {
      if (one.outcome || one.kernel != culprit.kernel) continue;
      one.outcome = FuzzOutcome{Status::skipped, "Its kernel faulted or hung on an earlier problem."};
    }
  }

  const GemmFuzz& fuzz_;
  const RunCases& run_;
  formats::FuzzResult result_;
};

}  // namespace

void Reporter::listed(const formats::Machine& machine, const std::vector<FuzzCase>& cases) const {
  (*send_)({{key::machine, machine}, {key::cases, cases}});
}
void Reporter::compiled(std::size_t total) const { (*send_)({{key::sources, total}}); }
void Reporter::started(int index) const { (*send_)({{key::started, index}}); }
void Reporter::ended(const FuzzOutcome& outcome) const { (*send_)({{key::ended, FuzzCase{.outcome = outcome}}}); }
void Reporter::faulted(const std::string& how) const { (*send_)({{key::fault, how}}); }

formats::FuzzResult run_campaign(const GemmFuzz& fuzz, const PrepareCases& prepare, const RunCases& run) {
  return Campaign(fuzz, run).run(prepare);
}

}  // namespace lw::validators::detail
