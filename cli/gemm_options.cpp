#include <lanewise/cli/gemm_options.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <lanewise/formats/shapes.hpp>
#include <lanewise/gemm/names.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::cli {

using gemm::named;
using gemm::names_of;

void OperandOptions::add_to(Arguments& arguments) {
  arguments.add("--dtype", dtype, "The type of A and B; f32 is true f32, on CUDA cores")
      .one_of(names_of(gemm::input_types));
  arguments.add("--out-dtype", out_dtype, "The type of D, if not the input's (f32 for tf32, bf16 for fp8, s32 for s8)")
      .one_of(names_of(gemm::output_types));
  arguments.add("--layout", layout, "For A, t has k contiguous and n has m; for B, n has k and t has n")
      .one_of({"tn", "nn", "nt", "tt"});
}

gemm::Problem OperandOptions::problem() const {
  gemm::Problem problem{.type = named(gemm::input_types, dtype)};
  if (!out_dtype.empty()) problem.out = named(gemm::output_types, out_dtype);
  gemm::set_layout(problem, layout);
  return problem;
}

void ProblemOptions::add_to(Arguments& arguments) {
  arguments.add("--m", m, "Rows of A and D; with no shape at all, 4096x4096x4096 runs");
  arguments.add("--n", n, "Columns of B and D");
  arguments.add("--k", k, "Columns of A and rows of B");
  arguments.add("--shapes", shapes, "A table with columns m, n and k").value_name("FILE");
  arguments.add("--suite", suite, "A built-in list of problems").one_of(microbench::gemm_suite_names());
  operands.add_to(arguments);
  arguments.add("--batches", batches, "Products of that shape, one after another in memory");
  arguments.add("--alpha", alpha, "D = activation(alpha*A*B + beta*C + bias) + residual");
  arguments.add("--beta", beta, "At 0, C is never read");
  arguments.flag("--bias", bias, "Add a bias to each row");
  arguments.add("--activation", activation, "Applied once, to the whole sum").one_of(names_of(gemm::activations));
  arguments.flag("--residual", residual, "Add a matrix after the activation");
}

std::vector<microbench::SuiteCase> ProblemOptions::cases(std::uint64_t seed) const {
  std::vector<Shape> listed;
  if (m && n && k) {
    listed.push_back({*m, *n, *k});
  } else if (m || n || k) {
    throw BadInput("A shape needs all three of --m, --n and --k.");
  }
  if (!shapes.empty()) std::ranges::copy(formats::read_shapes(shapes), std::back_inserter(listed));
  if (listed.empty() && suite.empty()) listed.push_back({4096, 4096, 4096});
  if (!std::isfinite(alpha) || !std::isfinite(beta)) throw BadInput("--alpha and --beta must be finite.");

  gemm::Problem problem = operands.problem();
  problem.batches = batches;
  problem.alpha = alpha;
  problem.beta = beta;
  problem.fusion = {.bias = bias, .activation = named(gemm::activations, activation), .residual = residual};
  std::vector<microbench::SuiteCase> all;
  for (const Shape shape : listed) {
    problem.m = shape.m;
    problem.n = shape.n;
    problem.k = shape.k;
    all.push_back({problem});
  }
  if (!suite.empty()) std::ranges::move(microbench::gemm_suite_cases(suite, problem, seed), std::back_inserter(all));
  for (const microbench::SuiteCase& one : all) gemm::validate(one.problem);
  return all;
}

std::vector<gemm::Problem> ProblemOptions::problems() const {
  std::vector<gemm::Problem> problems;
  for (const microbench::SuiteCase& one : cases(1)) {
    if (!one.choice) problems.push_back(one.problem);
  }
  if (problems.empty()) throw BadInput("The suite '" + suite + "' fixes its kernels, so give shapes or another suite.");
  return problems;
}

void ChoiceOptions::add_to(Arguments& arguments, bool offers_all_pipelines) {
  Words pipelines = names_of(gemm::pipeline_kinds);
  pipelines.insert(pipelines.begin(), "auto");
  if (offers_all_pipelines) pipelines.emplace_back("all");
  arguments.add("--pipeline", pipeline, "auto is the fastest that the GPU has for the type").one_of(pipelines);
  arguments.add("--block", blocks, "A block's tile").value_name("MxNxK");
  arguments.add("--warp", warps, "A warp's tile, or for wgmma a warpgroup's").value_name("MxNxK");
  arguments.add("--thread", threads, "A thread's tile, for f32").value_name("MxNxK");
  arguments.add("--stages", stages, "Stages in shared memory").value_name("N");
  arguments.add("--copy-bytes", copy_bytes, "Of each cp.async: 4, 8 or 16").value_name("N");
  arguments.add("--cluster", clusters, "Blocks that share their loads, for wgmma").value_name("MxN");
  arguments.add("--band", bands, "Tile rows that are visited together").value_name("N");
  arguments.add("--partition", partitions, "How blocks share the work").one_of(names_of(gemm::partition_kinds));
  arguments.add("--splits", splits, "Parts of k, for split-K").value_name("N");
  arguments.add("--store", stores, "How sums reach D").one_of(names_of(gemm::epilogue_kinds));
}

std::vector<gemm::Choice> ChoiceOptions::choices() const {
  std::vector<gemm::Choice> choices(1);
  if (pipeline != "auto" && pipeline != "all") gemm::set_option(choices[0], "pipeline", pipeline);
  const std::pair<const char*, const Words*> lists[] = {
      {"block", &blocks},          {"warp", &warps},       {"thread", &threads}, {"stages", &stages},
      {"copy-bytes", &copy_bytes}, {"cluster", &clusters}, {"band", &bands},     {"partition", &partitions},
      {"splits", &splits},         {"store", &stores}};
  for (const auto& [option, values] : lists) {
    if (values->empty()) continue;
    for (gemm::Choice choice : std::exchange(choices, {})) {
      for (const std::string& value : *values) {
        gemm::set_option(choice, option, value);
        choices.push_back(choice);
      }
    }
  }
  return choices;
}

}  // namespace lw::cli
