// The kernels that `tune` tries.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include <lanewise/gemm/candidates.hpp>
#include <lanewise/microbench/gemm_tune.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::microbench {
namespace {

using gemm::Choice;
using gemm::Selection;

std::vector<Shape> swept_blocks(gemm::PipelineKind pipeline, Type type) {
  const int k = gemm::usual_depth(type);
  const std::vector depths = gemm::uses_wgmma(pipeline) ? std::vector{k} : std::vector{k, k / 2};
  std::vector<Shape> blocks;
  for (const int depth : depths) {
    for (const int m : {32, 64, 128, 256}) {
      for (const int n : {32, 64, 96, 128, 160, 192, 208, 256}) blocks.push_back({m, n, depth});
    }
  }
  return blocks;
}

/// Each way to fill the gaps in the pipeline, the block and the cluster.
std::vector<Choice> swept_choices(const runtime::Device& device, const gemm::Problem& problem, const Choice& given) {
  std::vector<Choice> choices;
  for (const auto pipeline : given.pipeline ? std::vector{*given.pipeline} : gemm::pipelines_for(device, problem)) {
    for (const Shape block : given.block ? std::vector{*given.block} : swept_blocks(pipeline, problem.type)) {
      for (const gemm::Cluster cluster : {gemm::Cluster{1, 1}, {2, 1}, {1, 2}}) {
        Choice& choice = choices.emplace_back(given);
        choice.pipeline = pipeline;
        choice.block = block;
        choice.cluster = given.cluster.value_or(cluster);
      }
    }
  }
  return choices;
}

}  // namespace

std::vector<Selection> tuning_candidates(const runtime::Device& device, const gemm::Problem& problem,
                                         const TuneJob& job) {
  if (problem.flops() == 0) throw BadInput(fmt::format("{} has no work to time.", gemm::describe(problem)));
  std::vector<Selection> all;
  for (const Choice& given : job.choices) {
    std::ranges::move(gemm::rank_kernels(device, problem, given), std::back_inserter(all));
    for (const Choice& choice : swept_choices(device, problem, given)) {
      std::ranges::move(gemm::usable_kernels(device, problem, choice), std::back_inserter(all));
    }
  }
  std::ranges::stable_sort(all, {}, &Selection::cycles);
  all.insert(all.begin(), gemm::rank_kernels(device, problem).front());
  std::set<std::string> seen;
  std::erase_if(all, [&](const Selection& one) { return !seen.insert(flags_of(one)).second; });
  all.resize(std::min<std::size_t>(all.size(), std::max(job.limit, 1)));
  return all;
}

}  // namespace lw::microbench
