#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include <lanewise/cli/output.hpp>
#include <lanewise/formats/shapes.hpp>
#include <lanewise/microbench/gemm.hpp>
#include <lanewise/microbench/gemm_suites.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/render/gemm.hpp>

namespace lw::cli {
namespace {

using Words = std::vector<std::string>;

struct Options {
  std::optional<int> m;
  std::optional<int> n;
  std::optional<int> k;
  std::string shapes;
  std::string suite;
  std::string dtype = "bf16";
  std::string layout = "tn";
  std::string pipeline = "auto";
  Words blocks;
  Words warps;
  Words stages;
  Words clusters;
  Words bands;
  bool verify_only = false;
  bool no_sustained = false;
  int rounds = microbench::GemmJob{}.rounds;
  std::uint64_t seed = microbench::GemmJob{}.seed;
  int gpu = 0;
  Output output;
};

std::vector<Shape> shapes_of(const Options& options) {
  std::vector<Shape> shapes;
  if (options.m && options.n && options.k) {
    shapes.push_back({*options.m, *options.n, *options.k});
  } else if (options.m || options.n || options.k) {
    throw BadInput("A shape needs all three of --m, --n and --k.");
  }
  const auto append = [&](const std::vector<Shape>& more) { shapes.insert(shapes.end(), more.begin(), more.end()); };
  if (!options.shapes.empty()) append(formats::read_shapes(options.shapes));
  if (!options.suite.empty()) append(microbench::gemm_suite(options.suite));
  if (shapes.empty()) shapes.push_back({4096, 4096, 4096});
  return shapes;
}

std::vector<gemm::Problem> problems_of(const Options& options) {
  std::vector<gemm::Problem> problems;
  for (const Shape shape : shapes_of(options)) {
    gemm::Problem problem{shape.m, shape.n, shape.k, options.dtype == name(Type::f16) ? Type::f16 : Type::bf16};
    gemm::set_layout(problem, options.layout);
    gemm::validate(problem);
    problems.push_back(problem);
  }
  return problems;
}

/// Every combination of the values given.
std::vector<gemm::Choice> choices_of(const Options& options) {
  std::vector<gemm::Choice> choices(1);
  for (const auto pipeline : {gemm::PipelineKind::wgmma, gemm::PipelineKind::mma}) {
    if (options.pipeline == name(pipeline)) choices[0].pipeline = pipeline;
  }
  const auto vary = [&](const Words& values, const char* flag, int count, auto member, auto make) {
    if (values.empty()) return;
    for (gemm::Choice choice : std::exchange(choices, {})) {
      for (const std::string& value : values) {
        choice.*member = make(formats::parse_extents(value, count, flag));
        choices.push_back(choice);
      }
    }
  };
  const auto shape = [](const std::vector<int>& x) { return Shape{x[0], x[1], x[2]}; };
  const auto cluster = [](const std::vector<int>& x) { return gemm::Cluster{x[0], x[1]}; };
  const auto number = [](const std::vector<int>& x) { return x[0]; };
  vary(options.blocks, "--block", 3, &gemm::Choice::block, shape);
  vary(options.warps, "--warp", 3, &gemm::Choice::warp, shape);
  vary(options.stages, "--stages", 1, &gemm::Choice::stages, number);
  vary(options.clusters, "--cluster", 2, &gemm::Choice::cluster, cluster);
  vary(options.bands, "--band", 1, &gemm::Choice::band, number);
  return choices;
}

Exit run_gemm(const Options& options) {
  const Progress progress;
  const microbench::GemmJob job{.problems = problems_of(options),
                                .choices = choices_of(options),
                                .all_pipelines = options.pipeline == "all",
                                .timed = !options.verify_only,
                                .sustained = !options.no_sustained,
                                .rounds = options.rounds,
                                .seed = options.seed,
                                .progress = [&](std::string_view step) { progress.show(step); }};
  const microbench::GemmReport report = microbench::run_gemm_job(runtime::open_device(options.gpu), job);
  progress.clear();
  const formats::Json result = microbench::to_result(report);
  options.output.emit(result, render::gemm_text(result, use_colour()));
  return report.verified() ? Exit::ok : Exit::check_failed;
}

Action declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.add("--m", options->m, "Rows of A and D; with no shape at all, 4096x4096x4096 runs");
  arguments.add("--n", options->n, "Columns of B and D");
  arguments.add("--k", options->k, "Columns of A and rows of B");
  arguments.add("--shapes", options->shapes, "A table with columns m, n and k").value_name("FILE");
  arguments.add("--suite", options->suite, "A built-in list of shapes").one_of(microbench::gemm_suite_names());
  arguments.add("--dtype", options->dtype, "The type of A, B and D; sums are f32").one_of({"bf16", "f16"});
  arguments.add("--layout", options->layout, "For A, t has k contiguous and n has m; for B, n has k and t has n")
      .one_of({"tn", "nn", "nt", "tt"});
  arguments.add("--pipeline", options->pipeline, "auto is the fastest that the GPU has")
      .one_of({"auto", "wgmma", "mma", "all"});
  arguments.add("--block", options->blocks, "A block's tile. Repeat this or the next four to try every combination")
      .value_name("MxNxK");
  arguments.add("--warp", options->warps, "A warp's tile, or for wgmma a warpgroup's").value_name("MxNxK");
  arguments.add("--stages", options->stages, "Stages in shared memory").value_name("N");
  arguments.add("--cluster", options->clusters, "Blocks that share their loads, for wgmma").value_name("MxN");
  arguments.add("--band", options->bands, "Tile rows that are visited together").value_name("N");
  arguments.flag("--verify-only", options->verify_only, "Check the answers, and time nothing");
  arguments.flag("--no-sustained", options->no_sustained, "Skip the 2 s runs at the power limit");
  arguments.add("--rounds", options->rounds, "Bursts to take the median of").between(1, 1000);
  arguments.add("--seed", options->seed, "For the inputs that are verified");
  arguments.add("--gpu", options->gpu, "Which GPU, from 0");
  options->output.add_to(arguments);
  arguments.examples({"lanewise gemm --m 4096 --n 4096 --k 4096 --dtype bf16 --pipeline all",
                      "lanewise gemm --suite large --no-sustained --out large.json",
                      "lanewise gemm --block 128x256x64 --block 256x128x64 --cluster 1x1 --cluster 2x1"});
  return [options] { return run_gemm(*options); };
}

const Command command("gemm", "Verify the GEMM, then time it beside cuBLASLt", declare);

}  // namespace
}  // namespace lw::cli
