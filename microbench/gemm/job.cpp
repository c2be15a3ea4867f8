#include <lanewise/microbench/gemm/job.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <functional>

#include <lanewise/gemm/dispatch/self_test.hpp>
#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/microbench/gemm/baseline.hpp>
#include <lanewise/microbench/gemm/floor.hpp>
#include <lanewise/microbench/gemm/pad_copy.hpp>
#include <lanewise/microbench/gemm/rival.hpp>
#include <lanewise/microbench/gemm/timing.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/h100.cuh>
#include <lanewise/runtime/compiler/disassembly.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/support/parallel.hpp>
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
  std::vector<gemm::PipelineKind> pipelines = gemm::pipelines_for(device, one.problem);
  // Dispatch passes over it, but its failure belongs in the results.
  if (!gemm::tcgen05_self_test(device).failure.empty() &&
      suits(gemm::PipelineKind::tcgen05, as_multiplied(one.problem)))
    pipelines.push_back(gemm::PipelineKind::tcgen05);
  for (const gemm::PipelineKind pipeline : pipelines) {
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
      try {
        comparisons.back().push_back({one, gemm::select(device, one.problem, choice)});
      } catch (const BadInput& refusal) {
        if (cases.size() == 1) throw;
        throw BadInput(fmt::format("{}: {}", gemm::describe(one.problem), refusal.what()));
      }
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
                                       gemm::repack_source(device.compile_target), unpad_source(device.compile_target)};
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

std::optional<std::string> tensor_instruction(const gemm::Kernel& kernel) {
  try {
    const bool on_cores = kernel.config().pipeline == gemm::PipelineKind::simt;
    const runtime::Disassembly kernels = runtime::disassemble(kernel.binary());
    for (const runtime::Instruction& instruction : kernels.at(kernel.symbol())) {
      if (on_cores ? instruction.opcode() == "FFMA" : instruction.is_multiply()) return instruction.mnemonic;
    }
    return "none";
  } catch (const Unavailable&) {
    return std::nullopt;
  }
}

/// Each kernel of a job, loaded and disassembled once, on every core.
class JobKernels {
 public:
  struct Entry {
    gemm::Config config;
    gemm::Fusion fusion;
    std::optional<gemm::Kernel> kernel;
    std::optional<std::string> sass;
  };

  JobKernels(const runtime::Device& device, std::span<const KernelComparison> comparisons) {
    for (const KernelComparison& comparison : comparisons) {
      for (const SelectedKernel& one : comparison) {
        if (find(one) == nullptr) entries_.push_back({one.selection.config, one.origin.problem.fusion});
      }
    }
    support::parallel_for(entries_.size(), [&](std::size_t i) {
      Entry& entry = entries_[i];
      entry.sass = tensor_instruction(entry.kernel.emplace(device, entry.config, entry.fusion));
    });
  }

  [[nodiscard]] const Entry* find(const SelectedKernel& one) const {
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.config == one.selection.config && entry.fusion == one.origin.problem.fusion;
    });
    return found == entries_.end() ? nullptr : &*found;
  }

 private:
  std::vector<Entry> entries_;
};

/// Padding would move a problem's scales, gate or pattern of zeros.
bool could_be_padded(const gemm::Problem& problem) {
  return !has_aligned_lines(problem) && !problem.sparse && !problem.fusion.gated &&
         problem.scaling == gemm::Scaling::tensor;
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
  result.predicted_outputs = verdict.passed() ? verdict.predicted_outputs : 0;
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

/// cuBLASLt's ways to compute one problem.
struct Rivals {
  Rival direct;
  Rival pad_copy;  ///< Empty for an aligned problem.
};

/// cuBLASLt's times on one problem. Only heuristics that pass verification have any.
struct Baseline {
  std::optional<GemmTime> burst;  ///< This and `sustained` are of its fastest heuristic.
  std::optional<GemmTime> sustained;
  std::optional<GemmTime> first;
  std::optional<GemmTime> padded;
  std::optional<GemmTime> pad_copy;
};

std::optional<GemmTime> fastest_time(std::span<const GemmTime> times) {
  return times.empty() ? std::nullopt : std::optional(std::ranges::min(times, {}, &GemmTime::seconds));
}

void record_baseline(GemmResult& result, const gemm::Problem& problem, const Rivals& rivals, const Baseline& baseline) {
  result.burst = compared_rates(problem, std::nullopt, baseline.burst);
  if (baseline.first) result.cublas_first_tflops = tflops(problem, baseline.first->seconds);
  if (baseline.padded) result.cublas_padded_tflops = tflops(problem, baseline.padded->seconds);
  if (baseline.pad_copy) result.pad_copy_tflops = tflops(problem, baseline.pad_copy->seconds);
  result.cublas_heuristics = rivals.direct.size();
  result.cublas_rejected = rivals.direct.rejected() + rivals.pad_copy.rejected();
}

class GemmRunner {
 public:
  GemmRunner(const runtime::Device& device, const GemmJob& job, const validators::AtomChecks& atoms,
             const JobKernels& kernels, const Baselines& baselines)
      : device_(device), job_(job), atoms_(atoms), kernels_(kernels), baselines_(baselines), verifier_(device) {}

  [[nodiscard]] std::vector<GemmResult> run(const KernelComparison& comparison) const {
    const gemm::Problem& problem = comparison.front().origin.problem;
    const bool timed = job_.timed && !device_.is_emulated && problem.flops() > 0;
    bool sustains = false;
    std::vector<GemmResult> results;
    std::vector<GemmResult> refused;
    std::vector<GemmCandidate> ours;
    for (const SelectedKernel& one : comparison) {
      const JobKernels::Entry& loaded = *kernels_.find(one);
      const gemm::Plan plan(*loaded.kernel, problem, one.selection.splits);
      GemmResult result = planned_result(one.origin, plan);
      result.sass = loaded.sass;
      if (const std::string failure = atoms_.failure(plan.config()); !failure.empty()) {
        record_verdict(refused.emplace_back(result), {failure});
        continue;
      }
      if (results.empty()) sustains = job_.sustained && one.origin.sustained;
      results.push_back(result);
      ours.push_back(validators::candidate_of(plan));
    }
    if (results.empty()) return refused;

    Rivals rivals = timed ? rivals_on(problem) : Rivals{};
    const std::vector<GemmCandidate> passed = verify(problem, ours, timed && times_overlap(problem), rivals, results);
    if (timed) time(problem, passed, rivals, sustains, results);
    std::ranges::move(refused, std::back_inserter(results));
    return results;
  }

 private:
  void announce(const char* step, const gemm::Problem& problem) const {
    job_.progress(fmt::format("{} {}x{}x{}", step, problem.m, problem.n, problem.k));
  }

  [[nodiscard]] bool times_overlap(const gemm::Problem& problem) const {
    return job_.overlapped && problem.flops() < overlap_flops && device_.can_overlap();
  }

  [[nodiscard]] Rival screened(const gemm::Problem& problem, std::span<const GemmCandidate> candidates) const {
    return {candidates, GemmTimer::screen(device_, verifier_, problem, candidates)};
  }

  [[nodiscard]] Rivals rivals_on(const gemm::Problem& problem) const {
    announce("screening the baseline on", problem);
    Rivals rivals{screened(problem, baselines_.candidates(problem))};
    if (!could_be_padded(problem)) return rivals;
    std::vector<GemmCandidate> with_copies;
    for (const Padding padding : {Padding::extents, Padding::pitches}) {
      const PadCopy copies(device_, problem, padding);
      for (const GemmCandidate& multiply : baselines_.candidates(copies.padded()))
        with_copies.push_back(copies.around(multiply));
    }
    rivals.pad_copy = screened(problem, with_copies);
    return rivals;
  }

  [[nodiscard]] Rival::Verify verifying(const gemm::Problem& problem) const {
    return [this, &problem](std::span<const GemmCandidate> candidates) {
      return verifier_.verify(problem, candidates, job_.seed);
    };
  }

  /// Records the verdicts, and returns those of `ours` that pass. One that is wrong only with overlap fails too.
  std::vector<GemmCandidate> verify(const gemm::Problem& problem, std::span<const GemmCandidate> ours, bool overlaps,
                                    Rivals& rivals, std::span<GemmResult> results) const {
    announce("verifying", problem);
    std::vector<GemmCandidate> forms(ours.begin(), ours.end());
    if (overlaps) std::ranges::transform(ours, std::back_inserter(forms), overlapping);
    auto verdicts = Rival::verify_beside(forms, std::array{&rivals.direct, &rivals.pad_copy}, verifying(problem));
    std::vector<GemmCandidate> passed;
    for (std::size_t i = 0; i < ours.size(); ++i) {
      if (overlaps && verdicts[i].passed() && !verdicts[ours.size() + i].passed())
        verdicts[i] = {"With overlap: " + verdicts[ours.size() + i].failure};
      record_verdict(results[i], verdicts[i]);
      if (verdicts[i].passed()) passed.push_back(ours[i]);
    }
    return passed;
  }

  /// `ours` are those of `results` that were verified, in their order.
  void time(const gemm::Problem& problem, std::span<const GemmCandidate> ours, const Rivals& rivals, bool sustains,
            std::span<GemmResult> results) const {
    std::vector<GemmCandidate> timed(ours.begin(), ours.end());
    if (times_overlap(problem)) std::ranges::transform(ours, std::back_inserter(timed), overlapping);
    const std::size_t first_direct = timed.size();
    std::ranges::move(rivals.direct.contenders(), std::back_inserter(timed));
    const std::size_t first_pad_copy = timed.size();
    std::ranges::move(rivals.pad_copy.contenders(), std::back_inserter(timed));
    if (timed.empty()) return;
    announce("timing", problem);
    Baseline baseline;
    if (could_be_padded(problem)) baseline.padded = fastest_heuristic(padded(problem));

    const GemmTimer timer(device_, verifier_, problem, timed);
    const std::vector<GemmTime> bursts = timer.bursts(job_.rounds, first_direct, first_pad_copy);
    const auto direct = std::span(bursts).subspan(first_direct, first_pad_copy - first_direct);
    baseline.burst = fastest_time(direct);
    baseline.pad_copy = fastest_time(std::span(bursts).subspan(first_pad_copy));
    if (rivals.direct.has_its_first()) baseline.first = direct.front();
    if (sustains && baseline.burst) {
      // cuBLASLt's sustained run comes first, so that our kernels never have the advantage of a cooler GPU.
      const auto best = std::ranges::min_element(direct, {}, &GemmTime::seconds);
      baseline.sustained = timer.sustained(first_direct + (best - direct.begin()));
    }
    std::size_t next = 0;
    for (GemmResult& result : results) {
      record_baseline(result, problem, rivals, baseline);
      if (!result.verified) continue;
      const std::size_t index = next++;
      result.burst = compared_rates(problem, bursts[index], baseline.burst);
      result.floor_seconds = floor_seconds(device_, problem);
      result.pad_copy_ratio = compared_rates(problem, bursts[index], baseline.pad_copy).ratio;
      result.spread = bursts[index].spread;
      result.cold_l2 = timer.cold();
      if (times_overlap(problem)) result.overlapped_tflops = tflops(problem, bursts[ours.size() + index].seconds);
      if (!sustains) continue;
      const GemmTime sustained = timer.sustained(index);
      result.sustained = SustainedRates{.rates = compared_rates(problem, sustained, baseline.sustained),
                                        .watts = sustained.watts,
                                        .cublas_watts = baseline.sustained.value_or(GemmTime{}).watts};
    }
  }

  [[nodiscard]] std::optional<GemmTime> fastest_heuristic(const gemm::Problem& problem) const {
    Rival rival = screened(problem, baselines_.candidates(problem));
    Rival::verify_beside({}, std::array{&rival}, verifying(problem));
    const std::vector<GemmCandidate> timed = rival.contenders();
    if (timed.empty()) return std::nullopt;
    return fastest_time(GemmTimer(device_, verifier_, problem, timed).bursts(job_.rounds, 0));
  }

  const runtime::Device& device_;
  const GemmJob& job_;
  const validators::AtomChecks& atoms_;
  const JobKernels& kernels_;
  const Baselines& baselines_;
  validators::GemmVerifier verifier_;
};

std::vector<SuiteSummary> suite_summaries(std::span<const KernelComparison> comparisons,
                                          std::span<const GemmResult> results) {
  std::vector<SuiteSummary> summaries;
  for (const KernelComparison& comparison : comparisons) {
    // A comparison holds one case, and then only steps.
    const SuiteCase& origin = comparison.front().origin;
    const bool summarized =
        !summaries.empty() && summaries.back().suite == origin.suite && summaries.back().group == origin.group;
    if (origin.suite.empty() || !origin.step.empty() || summarized) continue;
    summaries.push_back(summarize_suite(origin, results));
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
                                      .out = problem.type,
                                      .f32tc = problem.f32tc};
  GemmResult result{.m = problem.m,
                    .n = problem.n,
                    .k = problem.k,
                    .dtype = gemm::dtype_name(problem),
                    .layout = gemm::layout_name(problem.a_order, problem.b_order),
                    .out_dtype = problem.output(),
                    .batches = problem.batches,
                    .problem = gemm::describe(problem),
                    .details = gemm::describe(problem).substr(gemm::describe(without_details).size()),
                    .partition = name(plan.config().partition),
                    .parts = plan.schedule().parts,
                    .pipeline = name(plan.config().pipeline),
                    .kernel = plan.name(),
                    .baseline = baseline_name(problem),
                    .atoms = gemm::atom_spellings(plan.config())};
  if (!origin.suite.empty()) result.suite = origin.suite;
  result.group = origin.group;
  if (!origin.step.empty()) result.step = origin.step;
  if (const runtime::KernelResources* resources = plan.binary().resources(plan.kernel().symbol())) {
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
  job.progress("loading the kernels");
  const JobKernels kernels(device, comparisons);

  GemmReport report{.machine = validators::describe_machine(device), .notes = atoms.notes()};
  std::vector<gemm::Problem> timed;
  for (const KernelComparison& comparison : comparisons) {
    if (job.timed && !device.is_emulated) timed.push_back(comparison.front().origin.problem);
  }
  const Baselines baselines(device, timed);
  report.cublas_version = baselines.cublas_version;
  report.notes.insert(report.notes.end(), baselines.notes.begin(), baselines.notes.end());
  const GemmRunner runner(device, job, atoms, kernels, baselines);
  for (const KernelComparison& comparison : comparisons)
    std::ranges::move(runner.run(comparison), std::back_inserter(report.results));
  report.suites = suite_summaries(comparisons, report.results);
  validators::read_health_after(report.machine);
  return report;
}

}  // namespace lw::microbench
