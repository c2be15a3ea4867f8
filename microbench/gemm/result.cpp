#include <lanewise/microbench/gemm/result.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/microbench/gemm/job.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/support/json_cells.hpp>
#include <lanewise/validators/gemm/fuzz_result.hpp>

namespace lw::microbench {

std::string problem_details(const support::Json& gemm) {
  const std::string problem = gemm.value("problem", "");
  return problem.substr(std::min({problem.find(gemm::output_mark), problem.find(gemm::detail_mark), problem.size()}));
}

bool is_step(const support::Json& gemm) { return !gemm.value("step", support::Json()).is_null(); }

bool is_unaligned(const support::Json& gemm) { return gemm.value("cublas_padded_tflops", support::Json()).is_number(); }

double geometric_mean(std::span<const double> ratios) {
  double logarithms = 0;
  for (const double ratio : ratios) logarithms += std::log(ratio);
  return std::exp(logarithms / static_cast<double>(ratios.size()));
}

namespace {

using support::Json;
using Time = std::optional<GemmTime>;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json rate(const gemm::Problem& problem, const Time& time) {
  return time ? Json(tflops(problem, time->seconds)) : Json();
}

Json comparison(const gemm::Problem& problem, const Time& ours, const Time& rival) {
  return {{"tflops", rate(problem, ours)},
          {"cublas_tflops", rate(problem, rival)},
          {"ratio", ours && rival ? Json(rival->seconds / ours->seconds) : Json()},
          {"seconds", ours ? Json(ours->seconds) : Json()},
          {"clock_mhz", ours ? or_null(ours->clock_mhz) : Json()},
          {"cublas_clock_mhz", rival ? or_null(rival->clock_mhz) : Json()}};
}

Json sustained_fields(const GemmResult& result) {
  const Time& rival = result.rival.best.sustained;
  if (!result.ours.sustained) return {};
  Json json = comparison(result.problem, result.ours.sustained, rival);
  json["watts"] = or_null(result.ours.sustained->watts);
  json["cublas_watts"] = rival ? or_null(rival->watts) : Json();
  return json;
}

Json timing_fields(const GemmResult& result) {
  const Time& ours = result.ours.burst;
  Json json = comparison(result.problem, ours, result.rival.best.burst);
  json.update({{"spread", ours ? Json(ours->spread) : Json()},
               {"overlapped_tflops", rate(result.problem, result.overlapped)},
               {"cold_l2", ours ? Json(result.cold) : Json()},
               {"cublas_first_tflops", rate(result.problem, result.rival.first)},
               {"cublas_padded_tflops", rate(result.problem, result.rival.padded)},
               {"cublas_heuristics", result.rival.heuristics},
               {"cublas_rejected", result.rival.rejected},
               {"sustained", sustained_fields(result)}});
  return json;
}

Json kernel_fields(const GemmResult& result) {
  const gemm::Plan& plan = result.plan;
  const runtime::KernelResources* resources = plan.binary().resources(plan.name());
  return {{"sass", or_null(result.tensor_instruction)},
          {"registers", resources != nullptr ? Json(resources->registers) : Json()},
          {"spill_bytes", resources != nullptr ? Json(resources->spill_bytes()) : Json()},
          {"blocks", plan.launch().grid.count()},
          {"threads", plan.launch().block.count()},
          {"shared_bytes", plan.launch().shared_bytes},
          {"workspace_bytes", plan.workspace_bytes()},
          {"atoms", gemm::atom_spellings(plan.config())}};
}

Json entry(const GemmResult& result) {
  const gemm::Problem& problem = result.problem;
  const validators::GemmVerdict& verdict = result.verdict;
  Json json{{"m", problem.m},
            {"n", problem.n},
            {"k", problem.k},
            {"dtype", name(problem.type)},
            {"layout", gemm::layout_name(problem.a_order, problem.b_order)},
            {"out_dtype", name(problem.output())},
            {"batches", problem.batches},
            {"problem", gemm::describe(problem)},
            {"suite", or_null(result.origin.suite)},
            {"step", or_null(result.origin.step)},
            {"partition", name(result.plan.config().partition)},
            {"parts", result.plan.schedule().parts},
            {"pipeline", name(result.plan.config().pipeline)},
            {"kernel", result.plan.name()},
            {"verified", verdict.passed()},
            {"failure", or_null(verdict.failure)},
            {"worst_error", verdict.passed() ? Json(verdict.worst_error) : Json()}};
  json.update(timing_fields(result));
  json.update(kernel_fields(result));
  return json;
}

struct SuiteStanding {
  std::optional<double> mean;
  std::optional<double> least;
  std::optional<bool> met;  ///< Empty where there is no target.
};

SuiteStanding standing_of(std::span<const double> ratios, const SuiteTarget& target) {
  const double mean = geometric_mean(ratios);
  const double least = std::ranges::min(ratios);
  const bool met = mean >= target.mean.value_or(0) && least >= target.least.value_or(0);
  return {mean, least, target.mean || target.least ? std::optional(met) : std::nullopt};
}

Json suite_summary(const SuiteCase& origin, const Json& entries) {
  int count = 0;
  std::vector<double> ratios;
  for (const Json& one : entries) {
    if (one.at("suite") != origin.suite) continue;
    ++count;
    if (one.at("ratio").is_number()) ratios.push_back(one.at("ratio"));
  }
  // A suite stands anywhere only if every one of its results has a ratio.
  const SuiteStanding standing = std::ssize(ratios) == count ? standing_of(ratios, origin.target) : SuiteStanding{};
  return {{"suite", origin.suite},
          {"results", count},
          {"mean_ratio", or_null(standing.mean)},
          {"least_ratio", or_null(standing.least)},
          {"target_mean", or_null(origin.target.mean)},
          {"target_least", or_null(origin.target.least)},
          {"met", or_null(standing.met)}};
}

}  // namespace

Json to_result(const GemmReport& report) {
  Json json = output::make_result("gemm", output::Source::gpu, report.machine);
  json["cublas_version"] = or_null(report.cublas_version);
  json["notes"] = report.notes;
  json["results"] = Json::array();
  for (const GemmResult& result : report.results) json["results"].push_back(entry(result));
  json["suites"] = Json::array();
  for (const GemmResult& result : report.results) {
    const SuiteCase& origin = result.origin;
    const bool summed_up = !json["suites"].empty() && json["suites"].back().at("suite") == origin.suite;
    if (origin.suite.empty() || !origin.step.empty() || summed_up) continue;
    json["suites"].push_back(suite_summary(origin, json["results"]));
  }
  return json;
}

namespace {

using support::detail::cell;
using support::detail::field;

/// A column of figures, shown if any result has one.
struct Figure {
  const char* title;
  const char* pointer;
  int decimals;
};

constexpr Figure figures[] = {
    {"µs", "/seconds", 1},
    {output::unit::tflops, "/tflops", 1},
    {"cuBLASLt", "/cublas_tflops", 1},
    {"ratio", "/ratio", 3},
    {"its first", "/cublas_first_tflops", 1},
    {"it padded", "/cublas_padded_tflops", 1},
    {"overlapped", "/overlapped_tflops", 1},
    {output::unit::megahertz, "/clock_mhz", 0},
    {"sustained", "/sustained/tflops", 1},
    {"cuBLASLt", "/sustained/cublas_tflops", 1},
    {"ratio", "/sustained/ratio", 3},
    {output::unit::megahertz, "/sustained/clock_mhz", 0},
};

std::string cell(const Json& entry, const Figure& figure) {
  const Json value = field(entry, figure.pointer);
  if (!value.is_number()) return "-";
  const double scale = std::string_view(figure.pointer) == "/seconds" ? 1e6 : 1;
  return fmt::format("{:.{}f}", value.get<double>() * scale, figure.decimals);
}

std::string shape_of(const Json& entry) {
  return fmt::format("{}x{}x{}", cell(entry.at("m")), cell(entry.at("n")), cell(entry.at("k")));
}

/// The shape, and where problems differ in more than that, all the rest.
std::string problem_of(const Json& entry, const Json& entries) {
  const auto rest = [](const Json& one) {
    return fmt::format(" {} {}{}", cell(field(one, "/dtype")), cell(field(one, "/layout")), problem_details(one));
  };
  const bool alike = std::ranges::all_of(entries, [&](const Json& other) { return rest(other) == rest(entry); });
  const Json step = field(entry, "/step");
  return shape_of(entry) + (alike ? "" : rest(entry)) + (step.is_null() ? "" : ": " + cell(step));
}

/// Numbers kernels in order of first use, which keeps their long names out of the table of rates.
class Kernels {
 public:
  std::string label(const Json& entry) {
    const auto known = std::ranges::find(names_, entry.at("kernel"));
    std::string label = fmt::format("{} {}", known - names_.begin() + 1, cell(field(entry, "/pipeline")));
    if (known != names_.end()) return label;
    names_.push_back(entry.at("kernel"));
    table_.add({std::to_string(names_.size()), cell(entry.at("kernel")), cell(field(entry, "/sass")),
                cell(field(entry, "/registers")), cell(field(entry, "/spill_bytes"))});
    return label;
  }

  [[nodiscard]] std::string text() const { return table_.text(); }

 private:
  std::vector<Json> names_;
  output::Table table_{
      {{"#"}, {"kernel"}, {"SASS"}, {"registers", output::Align::right}, {"spilled bytes", output::Align::right}}};
};

std::string rates(const Json& entries, Kernels& kernels, bool colour) {
  std::vector<output::Column> columns{{"MxNxK"}, {"kernel"}, {"verified"}};
  std::vector<Figure> shown;
  for (const Figure& figure : figures) {
    if (std::ranges::all_of(entries, [&](const Json& entry) { return field(entry, figure.pointer).is_null(); }))
      continue;
    shown.push_back(figure);
    columns.push_back({figure.title, output::Align::right});
  }
  output::Table table(columns);
  for (const Json& entry : entries) {
    const bool verified = entry.at("verified");
    std::vector<std::string> cells{
        problem_of(entry, entries), kernels.label(entry),
        output::paint(verified ? "yes" : "FAILED", verified ? output::Tone::good : output::Tone::bad, colour)};
    for (const Figure& figure : shown) cells.push_back(cell(entry, figure));
    table.add(cells);
  }
  return table.text();
}

/// Of the bursts' ratios, where each row is a shape of its own.
std::string summary(const Json& entries) {
  std::set<std::string> shapes;
  std::vector<double> aligned;
  std::vector<double> unaligned;
  for (const Json& entry : entries) {
    const Json ratio = field(entry, "/ratio");
    if (!ratio.is_number() || !shapes.insert(shape_of(entry)).second) return {};
    (is_unaligned(entry) ? unaligned : aligned).push_back(ratio);
  }
  const auto line = [](const std::vector<double>& ratios, const char* which) {
    if (ratios.size() < 2) return std::string();
    return fmt::format("Geometric mean of {} ratios{}: {:.3f}\n", ratios.size(), which, geometric_mean(ratios));
  };
  return line(aligned, unaligned.empty() ? "" : " of aligned problems") + line(unaligned, " of unaligned problems");
}

std::string suite_table(const Json& suites, bool colour) {
  output::Table table({{"suite"},
                       {"results", output::Align::right},
                       {"mean ratio", output::Align::right},
                       {"target", output::Align::right},
                       {"least ratio", output::Align::right},
                       {"target", output::Align::right},
                       {"met"}});
  for (const Json& suite : suites) {
    const Json met = field(suite, "/met");
    table.add({cell(field(suite, "/suite")), cell(field(suite, "/results")), cell(suite, {"", "/mean_ratio", 3}),
               cell(suite, {"", "/target_mean", 2}), cell(suite, {"", "/least_ratio", 3}),
               cell(suite, {"", "/target_least", 2}),
               met.is_null() ? "-"
                             : output::paint(met == true ? "yes" : "no",
                                             met == true ? output::Tone::good : output::Tone::warning, colour)});
  }
  return "\n" + table.text() + "Means are geometric, and targets are those set for an H100.\n";
}

std::string remarks(const Json& result, bool colour) {
  std::string text;
  const auto remark = [&](const std::string& line) {
    if (text.find(line) == std::string::npos) text += line + "\n";
  };
  for (const Json& entry : result.at("results")) {
    const std::string shape = shape_of(entry);
    if (entry.at("verified") == false) {
      remark(output::paint(fmt::format("{}, {}: {}", shape, cell(entry.at("kernel")), cell(field(entry, "/failure"))),
                           output::Tone::bad, colour));
    }
    if (field(entry, "/cold_l2") == false) remark(shape + " is too small to rotate out of L2, so it ran warm.");
    if (const Json rejected = field(entry, "/cublas_rejected"); rejected.is_number() && rejected != 0) {
      remark(fmt::format("{}: {} of cuBLASLt's heuristics failed verification and were not timed.", shape,
                         cell(rejected)));
    }
  }
  for (const Json& note : field(result, "/notes")) remark(cell(note));
  return text.empty() ? text : "\n" + text;
}

}  // namespace

std::string gemm_text(const Json& result, bool colour) {
  Kernels kernels;
  const Json& entries = result.at("results");
  const std::string table = rates(entries, kernels, colour);
  const Json suites = field(result, "/suites");
  return validators::gemm_heading(result) + table + (suites.empty() ? summary(entries) : suite_table(suites, colour)) +
         "\n" + kernels.text() + remarks(result, colour);
}

}  // namespace lw::microbench
