#include <lanewise/validators/gemm_fuzz.hpp>

#include <nlohmann/json.hpp>

#include <lanewise/formats/validation.hpp>
#include <lanewise/gemm/instance.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/cache.hpp>
#include <lanewise/runtime/machine.hpp>
#include <lanewise/runtime/parallel.hpp>
#include <lanewise/validators/gemm.hpp>
#include <lanewise/validators/gemm_campaign.hpp>
#include <lanewise/validators/gemm_cases.hpp>

namespace lw::validators {
namespace {

using formats::Json;
using formats::Status;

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
      send({{"status", name(verdict.passed() ? Status::passed : Status::failed)},
            {"reason", verdict.failure},
            {"worst_error", verdict.worst_error}});
    } catch (const Unavailable& reason) {
      send({{"status", name(Status::skipped)}, {"reason", reason.what()}});
    } catch (const runtime::DeviceError& fault) {
      send({{"fault", fault.what()}});
      return;
    } catch (const std::exception& error) {
      send({{"status", name(Status::failed)}, {"reason", error.what()}});
    }
  }
}

}  // namespace

Json fuzz_gemm(const GemmFuzz& fuzz) {
  if (fuzz.count < 1 || fuzz.only.value_or(0) < 0 || fuzz.only.value_or(0) >= fuzz.count) {
    throw BadInput("A campaign needs at least one problem, and --only counts its problems from 0.");
  }
  return detail::run_campaign(
      fuzz, [&](const runtime::Send& send) { prepare(fuzz, send); },
      [&](const std::vector<int>& pending, const runtime::Send& send) { run_cases(fuzz, pending, send); });
}

FuzzTally tally_of(const Json& result) {
  return {.passed = result.at(name(Status::passed)),
          .failed = result.at(name(Status::failed)),
          .interrupted = result.at("interrupted")};
}

}  // namespace lw::validators
