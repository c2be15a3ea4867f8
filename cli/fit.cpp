#include <memory>
#include <nlohmann/json.hpp>

#include <lanewise/cli/output.hpp>
#include <lanewise/cli/progress.hpp>
#include <lanewise/microbench/gemm/fit_timings.hpp>

namespace lw::cli {
namespace {

struct FitFlags {
  microbench::FitSweep sweep;
  int gpu = 0;
  Output output;
};

Exit run_fit(const FitFlags& options) {
  const Progress progress;
  microbench::FitSweep sweep = options.sweep;
  sweep.progress = progress.callback();
  const microbench::FitTimings timings = microbench::time_for_fit(runtime::open_device(options.gpu), sweep);
  progress.clear();
  options.output.emit(to_json(timings), std::to_string(timings.shapes.size()) + " shapes\n");
  return Exit::ok;
}

Action declare_fit(Arguments& arguments) {
  const auto options = std::make_shared<FitFlags>();
  arguments.add("--shapes", options->sweep.shapes, "Shapes to draw").between(10, 100000);
  arguments.add("--kernels", options->sweep.kernels, "The most kernels to compile").between(10, 100000);
  arguments.add("--seconds", options->sweep.seconds, "Stop timing after this long");
  arguments.add("--seed", options->sweep.seed, "Of the shapes");
  arguments.add("--gpu", options->gpu, "Which GPU, from 0");
  options->output.add_to(arguments);
  arguments.examples({"lanewise fit --out timings.json"});
  return [options] { return run_fit(*options); };
}

const Command fit_command("fit", "Fit dispatch's cost model to this GPU", declare_fit);

}  // namespace
}  // namespace lw::cli
