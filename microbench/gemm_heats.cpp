#include <lanewise/microbench/gemm_heats.hpp>

#include <lanewise/ptx_atoms/h100.cuh>
#include <lanewise/validators/gemm_memory.hpp>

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

}  // namespace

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

}  // namespace lw::microbench::detail
