#include <fmt/core.h>
#include <memory>
#include <nlohmann/json.hpp>

#include <lanewise/cli/output.hpp>
#include <lanewise/formats/files.hpp>
#include <lanewise/gemm/dispatch.hpp>
#include <lanewise/microbench/bench.hpp>
#include <lanewise/microbench/gemm.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/render/gemm.hpp>
#include <lanewise/render/headlines.hpp>
#include <lanewise/render/layout_document.hpp>
#include <lanewise/render/probes.hpp>
#include <lanewise/render/report_contents.hpp>
#include <lanewise/render/validation.hpp>
#include <lanewise/runtime/plotting.hpp>
#include <lanewise/validators/children.hpp>
#include <lanewise/validators/own_recordings.hpp>
#include <lanewise/validators/suite.hpp>

namespace lw::cli {
namespace {

using formats::Json;

struct Options {
  std::string folder = "results";
  int gpu = 0;
  bool json = false;
};

class MainJob {
 public:
  explicit MainJob(const Options& options) : options_(options), folder_(options.folder) {}

  Exit run() {
    const bool has_gpu = validators::count_gpus() > 0;
    if (!has_gpu)
      say("This machine has no GPU, so nothing is measured here. lanewise holds its model to its own H100 recording, "
          "and shows the probes and the GEMM as that H100 gave them.\n");
    // Validation forks, so it must come before anything that uses CUDA in this process.
    const formats::Validation validation = validate(has_gpu);
    if (validation.interrupted) return Exit::interrupted;
    draw_map();
    if (has_gpu) {
      measure();
    } else {
      show_recorded();
    }
    std::vector<render::NamedResult> named;
    for (const auto& [name, result] : results_) named.push_back({name, &result});
    const std::string page = runtime::draw_report(render::report_contents(named), folder_);
    const int failed = validation.count(formats::Status::failed) + failed_;
    say(fmt::format("\nThe report is {}.\n{} failed checks.\n", page, failed));

    Json summary = formats::make_result("run", validation.source, validation.machines.begin()->second);
    summary.update({{"failed", failed}, {"page", page}});
    if (options_.json) print(formats::to_text(summary));
    return failed == 0 ? Exit::ok : Exit::check_failed;
  }

 private:
  void say(const std::string& text) const {
    progress_.clear();
    if (!options_.json) print(text);
  }

  void show(const char* title, const std::string& text) const { say(fmt::format("\n== {} ==\n{}", title, text)); }

  const Json& keep(const std::string& name, Json result) {
    formats::save_result(folder_ / name, result);
    return results_.emplace_back(name, std::move(result)).second;
  }

  formats::Validation validate(bool has_gpu) {
    const validators::SuiteOptions suite{.gpus = {options_.gpu}, .progress = on_progress_};
    const validators::SuiteResult result =
        has_gpu ? validators::run_suite(suite)
                : validators::SuiteResult{validators::replay(validators::load_recording("h100-quick"), suite)};
    for (const auto& [gpu, recording] : result.recordings) {
      formats::write_file_atomically(folder_ / "validation.lwrec", formats::encode_recording(recording));
    }
    keep("validate.json", formats::to_result(result.validation));
    show("Validation", render::validation_text(result.validation, use_colour()));
    return result.validation;
  }

  void draw_map() const {
    const Form form = parse_form("m16n8k16.bf16");
    formats::write_file_atomically(folder_ / "map.html", to_html(to_document(render::answer({.form = form}))));
    show("An ownership map, from the model",
         to_text(to_document(render::answer({.form = form, .operand = Operand::a}), false), use_colour()));
  }

  void measure() {
    const Json& probes = keep(
        "bench.json",
        microbench::run_bench({.set = microbench::ProbeSet::quick, .gpu = options_.gpu, .progress = on_progress_}));
    show("Probes", render::probes_text(probes, use_colour()));
    failed_ += microbench::failed_probes(probes);

    const runtime::Device device = runtime::open_device(options_.gpu);
    const gemm::Problem problem{4096, 4096, 4096};
    try {
      gemm::pipelines_for(device, problem);
    } catch (const Unavailable& reason) {
      return show("GEMM", fmt::format("Skipped. {}\n", reason.what()));
    }
    const microbench::GemmReport report = microbench::run_gemm_job(
        device, {.problems = {problem}, .all_pipelines = true, .progress = [&](std::string_view what) {
                   progress_.show(what);
                 }});
    show("GEMM", render::gemm_text(keep("gemm.json", to_result(report)), use_colour()));
    failed_ += report.verified() ? 0 : 1;
  }

  void show_recorded() {
    std::string text;
    for (const std::string command : {"bench", "gemm"}) {
      for (const std::string& line : render::headlines(keep(command + ".json", validators::own_result(command))))
        text += line + "\n";
    }
    show("Probes and GEMM, as recorded on an H100", text);
  }

  Options options_;
  std::filesystem::path folder_;
  Progress progress_;
  validators::OnProgress on_progress_ = [this](std::size_t done, std::size_t total, std::string_view what) {
    progress_.show(done, total, what);
  };
  std::vector<std::pair<std::string, Json>> results_;
  int failed_ = 0;
};

Action declare(Arguments& arguments) {
  auto options = std::make_shared<Options>();
  arguments.add("--out", options->folder, "The folder for the results and the report").value_name("DIR");
  arguments.add("--gpu", options->gpu, "The GPU's number").value_name("N");
  arguments.flag("--json", options->json, "Print one JSON object");
  arguments.examples({"lanewise run --out results"});
  return [options] { return MainJob(*options).run(); };
}

const Command command("run", "The main job: quick validation, a map, probes, a GEMM and the report", declare);

}  // namespace
}  // namespace lw::cli
