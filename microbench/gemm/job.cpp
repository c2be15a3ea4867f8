#include <lanewise/microbench/gemm/job.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/microbench/gemm/cublas.hpp>
#include <lanewise/microbench/gemm/timing.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/h100.cuh>
#include <lanewise/runtime/compiler/disassembly.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/validators/gemm/atoms.hpp>
#include <lanewise/validators/gemm/tensors.hpp>
#include <lanewise/validators/harness/executor.hpp>

namespace lw::microbench {
namespace {

using validators::GemmCandidate;

struct SelectedKernel {
  SuiteCase origin;
  gemm::Selection selection;
};

/// Kernels that are timed side by side on one problem, beside one set of cuBLASLt's heuristics.
using KernelComparison = std::vector<SelectedKernel>;

std::vector<gemm::Choice> choices_for(const runtime::Device& device, const GemmJob& job, const SuiteCase& one) {
  if (one.choice) return {*one.choice};
  if (!job.all_pipelines) return job.choices;
  std::vector<gemm::Choice> choices;
  for (const gemm::PipelineKind pipeline : gemm::pipelines_for(device, one.problem)) {
    if (pipeline == gemm::PipelineKind::pingpong) continue;  // It is a variant of wgmma, with tiles of its own.
    for (gemm::Choice choice : job.choices) {
      if (choice.pipeline.value_or(pipeline) != pipeline) continue;
      choice.pipeline = pipeline;
      choices.push_back(choice);
    }
  }
  return choices;
}

/// Refuses a bad choice before any work is done.
std::vector<KernelComparison> comparisons_of(const runtime::Device& device, const GemmJob& job) {
  std::vector<SuiteCase> cases;
  cases.reserve(job.problems.size() + job.cases.size());
  for (const gemm::Problem& problem : job.problems) cases.push_back({problem});
  cases.insert(cases.end(), job.cases.begin(), job.cases.end());
  const bool dispatched = !job.all_pipelines && job.choices == GemmJob{}.choices;
  std::vector<KernelComparison> comparisons;
  for (SuiteCase one : cases) {
    const bool next_step =
        !one.step.empty() && !comparisons.empty() && comparisons.back().back().origin.problem == one.problem;
    if (!dispatched || device.arch != h100_arch) one.target = {};
    const std::vector<gemm::Choice> choices = choices_for(device, job, one);
    if (!next_step && !choices.empty()) comparisons.emplace_back();
    validators::require_room(device, one.problem);
    for (const gemm::Choice& choice : choices) {
      one.choice = choice;
      comparisons.back().push_back({one, gemm::select(device, one.problem, choice)});
    }
  }
  return comparisons;
}

/// Calls longer than this gain under 1% from overlapping, so it is not timed for them.
constexpr double overlap_flops = 1e11;

/// Fills the cache on every core. Returns the kernels.
std::vector<gemm::Config> precompile(const runtime::Device& device, const GemmJob& job,
                                     std::span<const KernelComparison> comparisons) {
  std::vector<runtime::Source> sources{validators::gemm_verifier_source(device.compile_target),
                                       gemm::repack_source(device.compile_target)};
  std::vector<gemm::Config> configs;
  for (const KernelComparison& comparison : comparisons) {
    for (const auto& [one, selection] : comparison) {
      const gemm::Config& config = configs.emplace_back(selection.config);
      runtime::Source source = gemm::kernel_source(config, device.compile_target, one.problem.fusion);
      if (std::ranges::count(sources, source.name, &runtime::Source::name) == 0) sources.push_back(std::move(source));
    }
  }
  job.progress(fmt::format("compiling {} kernels", sources.size()));
  if (support::cache_folder()) runtime::compile_all(sources);
  return configs;
}

GemmCandidate overlapping(GemmCandidate candidate) {
  candidate.run = [run = candidate.run](gemm::Arguments arguments, runtime::StreamHandle stream) {
    arguments.overlap = true;
    run(arguments, stream);
  };
  return candidate;
}

std::optional<std::string> tensor_instruction(const gemm::Plan& plan) {
  try {
    const bool on_cores = plan.config().pipeline == gemm::PipelineKind::simt;
    const runtime::Disassembly kernels = runtime::disassemble(plan.binary());
    for (const runtime::Instruction& instruction : kernels.at(plan.name())) {
      if (on_cores ? instruction.opcode() == "FFMA" : instruction.is_multiply()) return instruction.mnemonic;
    }
    return "none";
  } catch (const Unavailable&) {
    return std::nullopt;
  }
}

bool is_aligned(const gemm::Problem& problem) {
  return std::ranges::all_of(std::array{Operand::a, Operand::b, Operand::d},
                             [&](Operand operand) { return gemm::is_aligned(problem, operand); });
}

gemm::Problem padded(gemm::Problem problem) {
  constexpr int multiple = 64;
  for (int* extent : {&problem.m, &problem.n, &problem.k}) *extent = round_up(*extent, multiple);
  problem.lda = problem.ldb = problem.ldc = problem.ldd = 0;
  problem.stride_a = problem.stride_b = problem.stride_c = problem.stride_d = gemm::packed;
  problem.alignment = gemm::Problem{}.alignment;
  return problem;
}

void record_verdict(GemmResult& result, const validators::GemmVerdict& verdict) {
  result.verified = verdict.passed();
  result.failure = verdict.passed() ? std::nullopt : std::optional(verdict.failure);
  result.worst_error = verdict.passed() ? std::optional(verdict.worst_error) : std::nullopt;
}

GemmRates compared_rates(const gemm::Problem& problem, const std::optional<GemmTime>& ours,
                         const std::optional<GemmTime>& cublas) {
  GemmRates rates;
  if (ours) {
    rates.tflops = tflops(problem, ours->seconds);
    rates.seconds = ours->seconds;
    rates.clock_mhz = ours->clock_mhz;
  }
  if (cublas) {
    rates.cublas_tflops = tflops(problem, cublas->seconds);
    rates.cublas_clock_mhz = cublas->clock_mhz;
  }
  if (ours && cublas) rates.ratio = cublas->seconds / ours->seconds;
  return rates;
}

/// cuBLASLt on one problem. Only heuristics that pass verification are timed.
struct Baseline {
  int heuristics = 0;
  int rejected = 0;
  std::optional<GemmTime> burst;  ///< This and `sustained` are of its fastest heuristic.
  std::optional<GemmTime> sustained;
  std::optional<GemmTime> first;
  std::optional<GemmTime> padded;
};

void record_baseline(GemmResult& result, const gemm::Problem& problem, const Baseline& baseline) {
  result.burst = compared_rates(problem, std::nullopt, baseline.burst);
  if (baseline.first) result.cublas_first_tflops = tflops(problem, baseline.first->seconds);
  if (baseline.padded) result.cublas_padded_tflops = tflops(problem, baseline.padded->seconds);
  result.cublas_heuristics = baseline.heuristics;
  result.cublas_rejected = baseline.rejected;
}

class GemmRunner {
 public:
  GemmRunner(const runtime::Device& device, const GemmJob& job, const validators::AtomChecks& atoms,
             const CublasLt* cublas)
      : device_(device), job_(job), atoms_(atoms), cublas_(cublas), verifier_(device) {}

  [[nodiscard]] std::vector<GemmResult> run(const KernelComparison& comparison) const {
    const gemm::Problem& problem = comparison.front().origin.problem;
    const bool timed = job_.timed && problem.flops() > 0;
    bool sustains = false;
    std::vector<GemmResult> results;
    std::vector<GemmResult> refused;
    std::vector<GemmCandidate> candidates;
    for (const auto& [origin, selection] : comparison) {
      const gemm::Plan plan({device_, selection.config, problem.fusion}, problem, selection.splits);
      if (const std::string failure = atoms_.failure(plan.config()); !failure.empty()) {
        record_verdict(refused.emplace_back(planned_result(origin, plan)), {failure});
        continue;
      }
      if (results.empty()) sustains = job_.sustained && origin.sustained;
      results.push_back(planned_result(origin, plan));
      candidates.push_back(validators::candidate_of(plan));
    }
    if (results.empty()) return refused;
    if (timed && cublas_ != nullptr) std::ranges::move(cublas_->candidates(problem), std::back_inserter(candidates));

    announce("verifying", problem);
    auto verdicts = verifier_.verify(problem, candidates, job_.seed);
    if (timed && times_overlap(problem))
      verify_overlapping(problem, candidates, std::span(verdicts).first(results.size()));
    for (std::size_t i = 0; i < results.size(); ++i) record_verdict(results[i], verdicts[i]);
    if (timed) time(problem, candidates, verdicts, sustains, results);
    std::ranges::move(refused, std::back_inserter(results));
    return results;
  }

 private:
  void announce(const char* step, const gemm::Problem& problem) const {
    job_.progress(fmt::format("{} {}x{}x{}", step, problem.m, problem.n, problem.k));
  }

  static std::vector<GemmCandidate> passing(std::span<const GemmCandidate> candidates,
                                            std::span<const validators::GemmVerdict> verdicts) {
    std::vector<GemmCandidate> passed;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (verdicts[i].passed()) passed.push_back(candidates[i]);
    }
    return passed;
  }

  /// `candidates` holds ours, in the order of `results`, and then cuBLASLt's.
  void time(const gemm::Problem& problem, std::span<const GemmCandidate> candidates,
            std::span<const validators::GemmVerdict> verdicts, bool sustains, std::span<GemmResult> results) const {
    std::vector<GemmCandidate> timed = passing(candidates, verdicts);
    if (timed.empty()) return;
    const auto ours = std::ranges::count_if(results, &GemmResult::verified);
    std::vector<GemmCandidate> overlapped(times_overlap(problem) ? ours : 0);
    std::ranges::transform(std::span(timed).first(overlapped.size()), overlapped.begin(), overlapping);
    timed.insert(timed.begin() + ours, overlapped.begin(), overlapped.end());
    announce("timing", problem);
    Baseline baseline{.heuristics = static_cast<int>(candidates.size() - results.size())};
    if (cublas_ != nullptr && !is_aligned(problem)) baseline.padded = fastest_heuristic(padded(problem));

    const GemmTimer timer(device_, verifier_, problem, timed);
    const std::size_t first_heuristic = ours + overlapped.size();
    const std::vector<GemmTime> bursts = timer.bursts(job_.rounds, first_heuristic + 1);
    const auto heuristics = std::span(bursts).subspan(first_heuristic);
    baseline.rejected = baseline.heuristics - static_cast<int>(heuristics.size());
    if (!heuristics.empty()) {
      if (verdicts[results.size()].passed()) baseline.first = heuristics.front();
      const auto best = std::ranges::min_element(heuristics, {}, &GemmTime::seconds);
      baseline.burst = *best;
      // cuBLASLt's sustained run comes first, so that our kernels never have the advantage of a cooler GPU.
      if (sustains) baseline.sustained = timer.sustained(first_heuristic + (best - heuristics.begin()));
    }
    std::size_t next = 0;
    for (GemmResult& result : results) {
      record_baseline(result, problem, baseline);
      if (!result.verified) continue;
      const std::size_t index = next++;
      result.burst = compared_rates(problem, bursts[index], baseline.burst);
      result.spread = bursts[index].spread;
      result.cold_l2 = timer.cold();
      if (!overlapped.empty()) result.overlapped_tflops = tflops(problem, bursts[ours + index].seconds);
      if (!sustains) continue;
      const GemmTime sustained = timer.sustained(index);
      result.sustained = SustainedRates{.rates = compared_rates(problem, sustained, baseline.sustained),
                                        .watts = sustained.watts,
                                        .cublas_watts = baseline.sustained.value_or(GemmTime{}).watts};
    }
  }

  [[nodiscard]] bool times_overlap(const gemm::Problem& problem) const {
    return problem.flops() < overlap_flops && device_.can_overlap();
  }

  /// One of ours that is wrong only with `Arguments::overlap` fails too.
  void verify_overlapping(const gemm::Problem& problem, std::span<const GemmCandidate> candidates,
                          std::span<validators::GemmVerdict> ours) const {
    std::vector<GemmCandidate> forms(ours.size());
    std::ranges::transform(candidates.first(ours.size()), forms.begin(), overlapping);
    const auto verdicts = verifier_.verify(problem, forms, job_.seed);
    for (std::size_t i = 0; i < ours.size(); ++i) {
      if (ours[i].passed() && !verdicts[i].passed()) ours[i] = {"With overlap: " + verdicts[i].failure};
    }
  }

  [[nodiscard]] std::optional<GemmTime> fastest_heuristic(const gemm::Problem& problem) const {
    const std::vector<GemmCandidate> candidates = cublas_->candidates(problem);
    const std::vector<GemmCandidate> timed = passing(candidates, verifier_.verify(problem, candidates, job_.seed));
    if (timed.empty()) return std::nullopt;
    return std::ranges::min(GemmTimer(device_, verifier_, problem, timed).bursts(job_.rounds, 0), {},
                            &GemmTime::seconds);
  }

  const runtime::Device& device_;
  const GemmJob& job_;
  const validators::AtomChecks& atoms_;
  const CublasLt* cublas_;
  validators::GemmVerifier verifier_;
};

std::vector<SuiteSummary> suite_summaries(std::span<const KernelComparison> comparisons,
                                          std::span<const GemmResult> results) {
  std::vector<SuiteSummary> summaries;
  for (const KernelComparison& comparison : comparisons) {
    // A comparison holds one case, and then only steps.
    const SuiteCase& origin = comparison.front().origin;
    const bool summarized = !summaries.empty() && summaries.back().suite == origin.suite;
    if (origin.suite.empty() || !origin.step.empty() || summarized) continue;
    summaries.push_back(summarize_suite(origin.suite, origin.target, results));
  }
  return summaries;
}

}  // namespace

GemmResult planned_result(const SuiteCase& origin, const gemm::Plan& plan) {
  const gemm::Problem& problem = origin.problem;
  const gemm::Problem without_details{.m = problem.m,
                                      .n = problem.n,
                                      .k = problem.k,
                                      .type = problem.type,
                                      .a_order = problem.a_order,
                                      .b_order = problem.b_order,
                                      .out = problem.type};
  GemmResult result{.m = problem.m,
                    .n = problem.n,
                    .k = problem.k,
                    .dtype = problem.type,
                    .layout = gemm::layout_name(problem.a_order, problem.b_order),
                    .out_dtype = problem.output(),
                    .batches = problem.batches,
                    .problem = gemm::describe(problem),
                    .details = gemm::describe(problem).substr(gemm::describe(without_details).size()),
                    .partition = name(plan.config().partition),
                    .parts = plan.schedule().parts,
                    .pipeline = name(plan.config().pipeline),
                    .kernel = plan.name(),
                    .sass = tensor_instruction(plan),
                    .atoms = gemm::atom_spellings(plan.config())};
  if (!origin.suite.empty()) result.suite = origin.suite;
  if (!origin.step.empty()) result.step = origin.step;
  if (const runtime::KernelResources* resources = plan.binary().resources(plan.name())) {
    result.registers = resources->registers;
    result.spill_bytes = resources->spill_bytes();
  }
  result.blocks = plan.launch().grid.count();
  result.threads = plan.launch().block.count();
  result.shared_bytes = plan.launch().shared_bytes;
  result.workspace_bytes = plan.workspace_bytes();
  return result;
}

GemmReport run_gemm_job(const runtime::Device& device, const GemmJob& job) {
  if (job.rounds < 1) throw BadInput("Timing needs at least one round.");
  const std::vector<KernelComparison> comparisons = comparisons_of(device, job);
  device.make_current();
  const std::vector<gemm::Config> configs = precompile(device, job, comparisons);
  job.progress("validating their atoms");
  const validators::AtomChecks atoms(device, configs);

  GemmReport report{.machine = validators::describe_machine(device), .notes = atoms.notes()};
  std::optional<CublasLt> cublas;
  if (job.timed) {
    try {
      cublas.emplace();
      report.cublas_version = CublasLt::version();
    } catch (const Unavailable& reason) {
      report.notes.push_back(fmt::format("There is no rival to compare with: {}", reason.what()));
    }
  }
  const GemmRunner runner(device, job, atoms, cublas ? &*cublas : nullptr);
  for (const KernelComparison& comparison : comparisons)
    std::ranges::move(runner.run(comparison), std::back_inserter(report.results));
  report.suites = suite_summaries(comparisons, report.results);
  return report;
}

}  // namespace lw::microbench
