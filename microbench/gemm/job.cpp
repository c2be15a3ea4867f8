#include <lanewise/microbench/gemm/job.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/microbench/gemm/cublas.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/h100.cuh>
#include <lanewise/runtime/compiler/disassembly.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/validators/gemm/atoms.hpp>
#include <lanewise/validators/gemm/tensors.hpp>
#include <lanewise/validators/harness/executor.hpp>

namespace lw::microbench::detail {
namespace {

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
std::vector<Heat> heats_of(const runtime::Device& device, const GemmJob& job) {
  std::vector<SuiteCase> cases;
  cases.reserve(job.problems.size() + job.cases.size());
  for (const gemm::Problem& problem : job.problems) cases.push_back({problem});
  cases.insert(cases.end(), job.cases.begin(), job.cases.end());
  const bool dispatched = !job.all_pipelines && job.choices == GemmJob{}.choices;
  std::vector<Heat> heats;
  for (SuiteCase one : cases) {
    const bool next_step = !one.step.empty() && !heats.empty() && heats.back().back().origin.problem == one.problem;
    if (!dispatched || device.arch != h100_arch) one.target = {};
    const std::vector<gemm::Choice> choices = choices_for(device, job, one);
    if (!next_step && !choices.empty()) heats.emplace_back();
    validators::require_room(device, one.problem);
    for (const gemm::Choice& choice : choices) {
      one.choice = choice;
      heats.back().push_back({one, gemm::select(device, one.problem, choice)});
    }
  }
  return heats;
}

}  // namespace

}  // namespace lw::microbench::detail

namespace lw::microbench {
namespace {

using detail::Heat;
using validators::GemmCandidate;

/// Calls longer than this gain under 1% from overlapping, so it is not timed for them.
constexpr double overlap_flops = 1e11;

/// Fills the cache on every core. Returns the kernels.
std::vector<gemm::Config> precompile(const runtime::Device& device, const GemmJob& job, std::span<const Heat> heats) {
  std::vector<runtime::Source> sources{validators::gemm_verifier_source(device.compile_target),
                                       gemm::repack_source(device.compile_target)};
  std::vector<gemm::Config> configs;
  for (const Heat& heat : heats) {
    for (const auto& [one, selection] : heat) {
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

class Runner {
 public:
  Runner(const runtime::Device& device, const GemmJob& job, const validators::AtomChecks& atoms, const CublasLt* cublas)
      : device_(device), job_(job), atoms_(atoms), cublas_(cublas), verifier_(device) {}

  [[nodiscard]] std::vector<GemmResult> run(const Heat& heat) const {
    const gemm::Problem& problem = heat.front().origin.problem;
    const bool timed = job_.timed && problem.flops() > 0;
    std::vector<GemmResult> results;
    std::vector<GemmResult> refused;
    std::vector<GemmCandidate> candidates;
    for (const auto& [one, selection] : heat) {
      const gemm::Plan plan({device_, selection.config, problem.fusion}, problem, selection.splits);
      const GemmResult result{.problem = problem,
                              .plan = plan,
                              .verdict = {atoms_.failure(plan.config())},
                              .tensor_instruction = tensor_instruction(plan),
                              .origin = one};
      (result.verdict.passed() ? results : refused).push_back(result);
      if (!result.verdict.passed()) continue;
      candidates.push_back(validators::candidate_of(plan));
    }
    if (results.empty()) return refused;
    if (timed && cublas_ != nullptr) std::ranges::move(cublas_->candidates(problem), std::back_inserter(candidates));

    announce("verifying", problem);
    auto verdicts = verifier_.verify(problem, candidates, job_.seed);
    if (timed && times_overlap(problem))
      verify_overlapping(problem, candidates, std::span(verdicts).first(results.size()));
    for (std::size_t i = 0; i < results.size(); ++i) results[i].verdict = verdicts[i];
    if (timed) time(problem, candidates, verdicts, results);
    std::ranges::move(refused, std::back_inserter(results));
    return results;
  }

 private:
  void announce(const char* step, const gemm::Problem& problem) const {
    job_.progress(fmt::format("{} {}x{}x{}", step, problem.m, problem.n, problem.k));
  }

  static std::vector<GemmCandidate> survivors(std::span<const GemmCandidate> candidates,
                                              std::span<const validators::GemmVerdict> verdicts) {
    std::vector<GemmCandidate> passed;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (verdicts[i].passed()) passed.push_back(candidates[i]);
    }
    return passed;
  }

  /// `candidates` holds ours, in the order of `results`, and then the rival's.
  void time(const gemm::Problem& problem, std::span<const GemmCandidate> candidates,
            std::span<const validators::GemmVerdict> verdicts, std::span<GemmResult> results) const {
    std::vector<GemmCandidate> field = survivors(candidates, verdicts);
    if (field.empty()) return;
    const auto ours = std::ranges::count_if(results, [](const GemmResult& one) { return one.verdict.passed(); });
    std::vector<GemmCandidate> overlapped(times_overlap(problem) ? ours : 0);
    std::ranges::transform(std::span(field).first(overlapped.size()), overlapped.begin(), overlapping);
    field.insert(field.begin() + ours, overlapped.begin(), overlapped.end());
    announce("timing", problem);
    RivalResult rival{.heuristics = static_cast<int>(candidates.size() - results.size())};
    if (cublas_ != nullptr && !is_aligned(problem)) rival.padded = best_rival(padded(problem));

    const GemmTimer timer(device_, verifier_, problem, field);
    const std::size_t first_rival = ours + overlapped.size();
    const std::vector<GemmTime> bursts = timer.bursts(job_.rounds, first_rival + 1);
    const bool sustains = job_.sustained && results.front().origin.sustained;
    const auto times_of = [&](std::size_t index) {
      return GemmTimes{bursts[index], sustains ? std::optional(timer.sustained(index)) : std::nullopt};
    };
    // The rival's sustained run comes first, so that the cooler GPU is not ours.
    const auto rivals = std::span(bursts).subspan(first_rival);
    rival.rejected = rival.heuristics - static_cast<int>(rivals.size());
    if (!rivals.empty()) {
      if (verdicts[results.size()].passed()) rival.first = rivals.front();
      rival.best = times_of(first_rival + (std::ranges::min_element(rivals, {}, &GemmTime::seconds) - rivals.begin()));
    }
    std::size_t next = 0;
    for (GemmResult& result : results) {
      result.rival = rival;
      result.cold = timer.cold();
      if (!result.verdict.passed()) continue;
      if (!overlapped.empty()) result.overlapped = bursts[ours + next];
      result.ours = times_of(next++);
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

  [[nodiscard]] std::optional<GemmTime> best_rival(const gemm::Problem& problem) const {
    const std::vector<GemmCandidate> candidates = cublas_->candidates(problem);
    const std::vector<GemmCandidate> field = survivors(candidates, verifier_.verify(problem, candidates, job_.seed));
    if (field.empty()) return std::nullopt;
    return std::ranges::min(GemmTimer(device_, verifier_, problem, field).bursts(job_.rounds, 0), {},
                            &GemmTime::seconds);
  }

  const runtime::Device& device_;
  const GemmJob& job_;
  const validators::AtomChecks& atoms_;
  const CublasLt* cublas_;
  validators::GemmVerifier verifier_;
};

}  // namespace

bool GemmReport::verified() const {
  return std::ranges::all_of(results, [](const GemmResult& result) { return result.verdict.passed(); });
}

GemmReport run_gemm_job(const runtime::Device& device, const GemmJob& job) {
  if (job.rounds < 1) throw BadInput("Timing needs at least one round.");
  const std::vector<Heat> heats = detail::heats_of(device, job);
  device.make_current();
  const std::vector<gemm::Config> configs = precompile(device, job, heats);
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
  const Runner runner(device, job, atoms, cublas ? &*cublas : nullptr);
  for (const Heat& heat : heats) std::ranges::move(runner.run(heat), std::back_inserter(report.results));
  return report;
}

}  // namespace lw::microbench
