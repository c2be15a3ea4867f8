#include <fmt/core.h>
#include <deque>
#include <memory>
#include <nlohmann/json.hpp>

#include <lanewise/cli/output.hpp>
#include <lanewise/output/plotting.hpp>
#include <lanewise/reports/report.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::cli {
namespace {

struct ReportFlags {
  std::vector<std::string> files;
  std::string folder;
  bool json = false;
};

Exit report(const ReportFlags& options) {
  std::deque<support::Json> results;
  std::vector<reports::NamedResult> named;
  named.reserve(options.files.size());
  for (const std::string& file : options.files)
    named.push_back({file, &results.emplace_back(output::load_result(file))});
  const std::string page = output::draw_report(reports::report_contents(named, runtime::gpu_names()), options.folder);
  print(options.json ? support::to_text(reports::report_json(page))
                     : fmt::format("Wrote {}, with its figures beside it.\n", page));
  return Exit::ok;
}

Action declare_report(Arguments& arguments) {
  auto options = std::make_shared<ReportFlags>();
  arguments.add("files", options->files, "Results of validate, bench, gemm, tune or layout, saved as JSON")
      .value_name("FILE")
      .required();
  arguments.add("--out", options->folder, "The folder for index.html, PNG, SVG and CSV files")
      .value_name("DIR")
      .required();
  arguments.flag("--json", options->json, "Print one JSON object");
  arguments.examples({"lanewise report validate.json bench.json gemm.json --out report"});
  return [options] { return report(*options); };
}

const Command report_command("report", "Draw saved results as plots and one HTML page", declare_report);

}  // namespace
}  // namespace lw::cli
