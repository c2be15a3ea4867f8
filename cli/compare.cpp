#include <memory>
#include <nlohmann/json.hpp>

#include <lanewise/cli/output.hpp>
#include <lanewise/reports/compare.hpp>
#include <lanewise/support/files.hpp>

namespace lw::cli {
namespace {

struct CompareFlags {
  std::string before;
  std::string after;
  double cycles_percent = 100 * reports::Tolerances{}.cycles;
  double rates_percent = 100 * reports::Tolerances{}.rates;
  bool fail_on_regression = false;
  std::string csv;
  Output output;
};

Exit compare(const CompareFlags& options) {
  const support::Json before = output::load_result(options.before);
  const support::Json after = output::load_result(options.after);
  const reports::Changes comparison = reports::compare_results(
      before, options.before, after, options.after, {options.cycles_percent / 100, options.rates_percent / 100});
  if (!options.csv.empty()) support::write_file_atomically(options.csv, reports::comparison_table(comparison).csv());
  options.output.emit(to_result(comparison, before, after), reports::comparison_text(comparison, before, after));
  return options.fail_on_regression && comparison.regressions() > 0 ? Exit::check_failed : Exit::ok;
}

Action declare_compare(Arguments& arguments) {
  auto options = std::make_shared<CompareFlags>();
  arguments.add("before", options->before, "A result of validate, bench or gemm").value_name("A.json").required();
  arguments.add("after", options->after, "Another of the same command").value_name("B.json").required();
  arguments.flag("--fail-on-regression", options->fail_on_regression,
                 "Exit with 1 if anything got worse, is gone, or is too noisy to judge");
  arguments.add("--cycle-tolerance", options->cycles_percent, "The least change in cycles that counts")
      .value_name("PERCENT")
      .between(0, 1000);
  arguments.add("--rate-tolerance", options->rates_percent, "The least change in a rate that counts")
      .value_name("PERCENT")
      .between(0, 1000);
  arguments.add("--csv", options->csv, "Save the changes as CSV").value_name("FILE");
  options->output.other_paths = {&options->csv};
  options->output.add_to(arguments);
  arguments.examples(
      {"lanewise compare h100.json h200.json", "lanewise compare main.json branch.json --fail-on-regression"});
  return [options] { return compare(*options); };
}

const Command compare_command("compare", "Show what differs between two GPUs, drivers or runs, beyond their noise",
                              declare_compare);

}  // namespace
}  // namespace lw::cli
