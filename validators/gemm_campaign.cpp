#include <lanewise/validators/gemm_campaign.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/formats/validation.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::validators::detail {
namespace {

using formats::Json;
using formats::Status;

class Campaign {
 public:
  Campaign(const GemmFuzz& fuzz, const RunCases& run) : fuzz_(fuzz), run_(run) {}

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
    culprit.update({{"status", name(Status::failed)}, {"reason", "It faulted or hung: " + fault}});
    for (Json& entry : cases_) {
      if (entry.contains("status") || entry.at("kernel") != culprit.at("kernel")) continue;
      entry.update(
          {{"status", name(Status::skipped)}, {"reason", "Its kernel faulted or hung on an earlier problem."}});
    }
  }

  Json result(bool interrupted) {
    std::set<std::string> kernels;
    double worst = 0;
    for (Json& entry : cases_) {
      if (!entry.contains("status"))
        entry.update({{"status", name(Status::skipped)}, {"reason", "The run was interrupted."}});
      entry["command"] = fmt::format("lanewise gemm --fuzz {} --seed {} --only {} --gpu {}", fuzz_.count, fuzz_.seed,
                                     entry.at("index").get<int>(), fuzz_.gpu);
      kernels.insert(entry.at("kernel").get<std::string>());
      worst = std::max(worst, entry.value("worst_error", 0.0));
    }
    Json json = formats::make_result("gemm-fuzz", formats::Source::gpu, machine_);
    json.update(
        {{"seed", fuzz_.seed}, {"kernels", kernels.size()}, {"interrupted", interrupted}, {"worst_error", worst}});
    for (const Status status : {Status::passed, Status::failed, Status::skipped}) {
      json[name(status)] =
          std::ranges::count_if(cases_, [&](const Json& entry) { return entry.at("status") == name(status); });
    }
    json["cases"] = cases_;
    return json;
  }

  const GemmFuzz& fuzz_;
  const RunCases& run_;
  formats::Machine machine_;
  Json cases_ = Json::array();
};

}  // namespace

Json run_campaign(const GemmFuzz& fuzz, const runtime::ChildWork& prepare, const RunCases& run) {
  return Campaign(fuzz, run).run(prepare);
}

}  // namespace lw::validators::detail
