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
void prepare(const GemmFuzz& fuzz, const detail::Reporter& report) {
  const runtime::Device device = runtime::open_device(fuzz.gpu);
  const std::vector<GemmCase> cases = gemm_cases(device, fuzz.count, fuzz.seed);
  std::vector<runtime::Source> sources{gemm_verifier_source(device.compile_target),
                                       gemm::repack_source(device.compile_target)};
  std::vector<formats::FuzzCase> listed;
  for (int i = fuzz.only.value_or(0); i <= fuzz.only.value_or(fuzz.count - 1); ++i) {
    const GemmCase& drawn = cases.at(i);
    listed.push_back({.index = i, .problem = gemm::describe(drawn.problem), .kernel = kernel_of(drawn)});
    runtime::Source source = gemm::kernel_source(drawn.config, device.compile_target, drawn.problem.fusion);
    if (source.name != sources.back().name) sources.push_back(std::move(source));
  }
  report.listed(runtime::describe_machine(device), listed);
  if (!runtime::cache_folder()) return;
  runtime::parallel_for(sources.size(), [&](std::size_t i) {
    try {
      runtime::compile(sources[i]);
    } catch (const runtime::CompileError&) {  // NOLINT(bugprone-empty-catch): its cases will fail.
    }
    report.compiled(sources.size());
  });
}

/// In a child: runs `pending` in order, and stops once the GPU is of no further use.
void run_cases(const GemmFuzz& fuzz, const std::vector<int>& pending, const detail::Reporter& report) {
  const runtime::Device device = runtime::open_device(fuzz.gpu);
  const std::vector<GemmCase> cases = gemm_cases(device, fuzz.count, fuzz.seed);
  const GemmVerifier verifier(device);
  std::optional<gemm::Kernel> kernel;
  for (const int index : pending) {
    const GemmCase& drawn = cases.at(index);
    report.started(index);
    try {
      if (!kernel || kernel->name() != kernel_of(drawn)) kernel.emplace(device, drawn.config, drawn.problem.fusion);
      const std::vector candidates{candidate_of(gemm::Plan(*kernel, drawn.problem, drawn.splits))};
      const GemmVerdict verdict = verifier.verify(drawn.problem, candidates, fuzz.seed + index).front();
      report.ended({verdict.passed() ? Status::passed : Status::failed, verdict.failure, verdict.worst_error});
    } catch (const Unavailable& reason) {
      report.ended({Status::skipped, reason.what()});
    } catch (const runtime::DeviceError& fault) {
      return report.faulted(fault.what());
    } catch (const std::exception& error) {
      report.ended({Status::failed, error.what()});
    }
  }
}

}  // namespace

Json fuzz_gemm(const GemmFuzz& fuzz) {
  if (fuzz.count < 1 || fuzz.only.value_or(0) < 0 || fuzz.only.value_or(0) >= fuzz.count) {
    throw BadInput("A campaign needs at least one problem, and --only counts its problems from 0.");
  }
  return to_result(detail::run_campaign(
      fuzz, [&](const detail::Reporter& report) { prepare(fuzz, report); },
      [&](const std::vector<int>& pending, const detail::Reporter& report) { run_cases(fuzz, pending, report); }));
}

}  // namespace lw::validators
