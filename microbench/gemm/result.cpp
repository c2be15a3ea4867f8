#include <lanewise/microbench/gemm/result.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <concepts>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/gemm/config/flags.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/type_lookup.hpp>
#include <lanewise/support/text.hpp>
#include <lanewise/validators/gemm/fuzz_result.hpp>

namespace lw::microbench {
namespace {

using support::Json;

template <class Record, class Plain>
concept RecordOf = std::same_as<std::remove_const_t<Record>, Plain>;

/// A saved result that lacks a required field is damaged. Any other field that it lacks keeps its default.
enum class Presence : unsigned char { optional, required };

/// Each record's fields stand once, for writing and for reading.
void fields(RecordOf<GemmRates> auto& r, auto visit) {
  visit("tflops", r.tflops, Presence::required);
  visit("cublas_tflops", r.cublas_tflops);
  visit("ratio", r.ratio, Presence::required);
  visit("seconds", r.seconds);
  visit("clock_mhz", r.clock_mhz);
  visit("cublas_clock_mhz", r.cublas_clock_mhz);
}

void fields(RecordOf<SustainedRates> auto& s, auto visit) {
  fields(s.rates, visit);
  visit("watts", s.watts);
  visit("cublas_watts", s.cublas_watts);
}

void fields(RecordOf<GemmResult> auto& g, auto visit) {
  visit("m", g.m, Presence::required);
  visit("n", g.n, Presence::required);
  visit("k", g.k, Presence::required);
  visit("dtype", g.dtype, Presence::required);
  visit("layout", g.layout, Presence::required);
  visit("out_dtype", g.out_dtype);
  visit("batches", g.batches);
  visit("problem", g.problem);
  visit("suite", g.suite);
  visit("group", g.group);
  visit("step", g.step);
  visit("partition", g.partition);
  visit("parts", g.parts);
  visit("pipeline", g.pipeline, Presence::required);
  visit("kernel", g.kernel);
  visit("verified", g.verified, Presence::required);
  visit("failure", g.failure);
  visit("worst_error", g.worst_error);
  visit("predicted_outputs", g.predicted_outputs);
  visit("baseline", g.baseline);
  fields(g.burst, visit);
  visit("floor_seconds", g.floor_seconds);
  visit("spread", g.spread, Presence::required);
  visit("overlapped_tflops", g.overlapped_tflops);
  visit("cold_l2", g.cold_l2);
  visit("cublas_first_tflops", g.cublas_first_tflops);
  visit("cublas_padded_tflops", g.cublas_padded_tflops);
  visit("pad_copy_tflops", g.pad_copy_tflops);
  visit("pad_copy_ratio", g.pad_copy_ratio);
  visit("cublas_heuristics", g.cublas_heuristics);
  visit("cublas_rejected", g.cublas_rejected);
  visit("sustained", g.sustained, Presence::required);
  visit("sass", g.sass);
  visit("registers", g.registers);
  visit("spill_bytes", g.spill_bytes);
  visit("blocks", g.blocks);
  visit("threads", g.threads);
  visit("shared_bytes", g.shared_bytes);
  visit("workspace_bytes", g.workspace_bytes);
  visit("atoms", g.atoms);
}

void fields(RecordOf<SuiteSummary> auto& s, auto visit) {
  visit("suite", s.suite);
  visit("group", s.group);
  visit("results", s.results);
  visit("mean_ratio", s.mean_ratio);
  visit("least_ratio", s.least_ratio);
  visit("mean_pad_copy_ratio", s.mean_pad_copy_ratio);
  visit("target_mean", s.target.mean);
  visit("target_least", s.target.least);
  visit("met", s.met);
}

void fields(RecordOf<GemmReport> auto& r, auto visit) {
  visit("cublas_version", r.cublas_version);
  visit("notes", r.notes);
  visit("results", r.results, Presence::required);
  visit("suites", r.suites);
}

template <class Value>
concept JsonScalar = std::is_arithmetic_v<Value> || std::same_as<Value, std::string>;

/// Writes every field, and an unset one as null.
struct GemmWriter {
  Json* json;

  void operator()(const char* key, const auto& value, Presence = Presence::optional) const {
    (*json)[key] = write(value);
  }

  static Json write(Type type) { return name(type); }
  template <class Value>
  static Json write(const std::optional<Value>& value) {
    return value ? write(*value) : Json();
  }
  template <class Value>
  static Json write(const std::vector<Value>& values) {
    Json array = Json::array();
    for (const Value& value : values) array.push_back(write(value));
    return array;
  }
  template <class Value>
  static Json write(const Value& value) {
    if constexpr (JsonScalar<Value>) {
      return value;
    } else {
      Json object;
      fields(value, GemmWriter{&object});
      return object;
    }
  }
};

struct GemmReader {
  const Json* json;

  void operator()(const char* key, auto& value, Presence presence = Presence::optional) const {
    if (presence == Presence::required || json->contains(key)) read(json->at(key), value);
  }

  static void read(const Json& from, Type& type) {
    const auto text = from.get<std::string>();
    type = find_type(text);
    if (type == Type::none)
      throw BadInput(
          fmt::format("a saved GEMM has the unknown type {}; save it again with --out.", support::excerpt(text)));
  }
  template <class Value>
  static void read(const Json& from, std::optional<Value>& value) {
    if (!from.is_null()) read(from, value.emplace());
  }
  template <class Value>
  static void read(const Json& from, std::vector<Value>& values) {
    for (const Json& element : from) read(element, values.emplace_back());
  }
  template <class Value>
  static void read(const Json& from, Value& value) {
    if constexpr (std::same_as<Value, int> || std::same_as<Value, std::uint64_t>) {
      value = support::integer_of<Value>(from);
    } else if constexpr (JsonScalar<Value>) {
      from.get_to(value);
    } else {
      fields(value, GemmReader{&from});
    }
  }
};

/// A saved result holds the strides, the scalars and the fusion only within the text of its problem.
std::string saved_details(const std::string& problem) {
  return problem.substr(std::min({problem.find(gemm::output_mark), problem.find(gemm::detail_mark), problem.size()}));
}

/// A column of figures, shown if any result has one.
struct Figure {
  const char* title;
  std::optional<double> (*of)(const GemmResult&);
  int decimals;
  double scale = 1;
};

GemmRates sustained_rates(const GemmResult& gemm) { return gemm.sustained ? gemm.sustained->rates : GemmRates{}; }

constexpr Figure figures[] = {
    {"µs", [](const GemmResult& g) { return g.burst.seconds; }, 1, 1e6},
    {output::unit::tflops, [](const GemmResult& g) { return g.burst.tflops; }, 1},
    {"cuBLASLt", [](const GemmResult& g) { return g.burst.cublas_tflops; }, 1},
    {"ratio", [](const GemmResult& g) { return g.burst.ratio; }, 3},
    {"floor µs", [](const GemmResult& g) { return g.floor_seconds; }, 1, 1e6},
    {"pad+copy", [](const GemmResult& g) { return g.pad_copy_tflops; }, 1},
    {"ratio", [](const GemmResult& g) { return g.pad_copy_ratio; }, 3},
    {"its first", [](const GemmResult& g) { return g.cublas_first_tflops; }, 1},
    {"it padded", [](const GemmResult& g) { return g.cublas_padded_tflops; }, 1},
    {"overlapped", [](const GemmResult& g) { return g.overlapped_tflops; }, 1},
    {output::unit::megahertz, [](const GemmResult& g) { return std::optional<double>(g.burst.clock_mhz); }, 0},
    {"sustained", [](const GemmResult& g) { return sustained_rates(g).tflops; }, 1},
    {"cuBLASLt", [](const GemmResult& g) { return sustained_rates(g).cublas_tflops; }, 1},
    {"ratio", [](const GemmResult& g) { return sustained_rates(g).ratio; }, 3},
    {output::unit::megahertz, [](const GemmResult& g) { return std::optional<double>(sustained_rates(g).clock_mhz); },
     0},
};

std::string figure_cell(std::optional<double> value, int decimals, double scale = 1) {
  return value ? fmt::format("{:.{}f}", *value * scale, decimals) : "-";
}

std::string shape_of(const GemmResult& gemm) { return gemm::shape_name({gemm.m, gemm.n, gemm.k}); }

/// The shape, and where problems differ in more than that, all the rest.
std::string problem_of(const GemmResult& gemm, std::span<const GemmResult> gemms) {
  const auto rest = [](const GemmResult& one) { return fmt::format(" {} {}{}", one.dtype, one.layout, one.details); };
  const bool alike = std::ranges::all_of(gemms, [&](const GemmResult& other) { return rest(other) == rest(gemm); });
  return shape_of(gemm) + (alike ? "" : rest(gemm)) + (gemm.step ? ": " + *gemm.step : "");
}

/// Numbers kernels in order of first use, which keeps their long names out of the table of rates.
class KernelTable {
 public:
  std::string label(const GemmResult& gemm) {
    const auto known = std::ranges::find(names_, gemm.kernel);
    std::string label = fmt::format("{} {}", known - names_.begin() + 1, gemm.pipeline);
    if (known != names_.end()) return label;
    names_.push_back(gemm.kernel);
    table_.add({std::to_string(names_.size()), gemm.kernel, gemm.sass.value_or("-"), figure_cell(gemm.registers, 0),
                figure_cell(gemm.spill_bytes, 0)});
    return label;
  }

  [[nodiscard]] std::string text() const { return table_.text(); }

 private:
  std::vector<std::string> names_;
  output::Table table_{
      {{"#"}, {"kernel"}, {"SASS"}, {"registers", output::Align::right}, {"spilled bytes", output::Align::right}}};
};

std::string rate_table(std::span<const GemmResult> gemms, KernelTable& kernels, bool colour) {
  std::vector<output::Column> columns{{"MxNxK"}, {"kernel"}, {"verified"}};
  std::vector<Figure> shown;
  for (const Figure& figure : figures) {
    if (std::ranges::none_of(gemms, [&](const GemmResult& gemm) { return figure.of(gemm).has_value(); })) continue;
    shown.push_back(figure);
    const bool is_baseline = figure.title == GemmResult{}.baseline;
    const bool one_baseline =
        std::ranges::count(gemms, gemms.front().baseline, &GemmResult::baseline) == std::ssize(gemms);
    columns.push_back({!is_baseline   ? figure.title
                       : one_baseline ? gemms.front().baseline
                                      : "baseline",
                       output::Align::right});
  }
  output::Table table(columns);
  for (const GemmResult& gemm : gemms) {
    std::vector<std::string> cells{problem_of(gemm, gemms), kernels.label(gemm),
                                   output::paint(gemm.verified ? "yes" : "FAILED",
                                                 gemm.verified ? output::Tone::good : output::Tone::bad, colour)};
    for (const Figure& figure : shown) cells.push_back(figure_cell(figure.of(gemm), figure.decimals, figure.scale));
    table.add(cells);
  }
  return table.text();
}

/// The means of the bursts' ratios, if every row has a ratio and a shape of its own.
std::string mean_ratios(std::span<const GemmResult> gemms) {
  std::set<std::string> shapes;
  std::vector<double> aligned;
  std::vector<double> unaligned;
  std::vector<double> to_pad_copy;
  for (const GemmResult& gemm : gemms) {
    if (!gemm.burst.ratio || !shapes.insert(shape_of(gemm)).second) return {};
    (gemm.is_unaligned() ? unaligned : aligned).push_back(*gemm.burst.ratio);
    if (gemm.pad_copy_ratio) to_pad_copy.push_back(*gemm.pad_copy_ratio);
  }
  const auto line = [](const std::vector<double>& ratios, const char* which) {
    if (ratios.size() < 2) return std::string();
    return fmt::format("Geometric mean of {} ratios{}: {:.3f}\n", ratios.size(), which, geometric_mean(ratios));
  };
  return line(aligned, unaligned.empty() ? "" : " of aligned problems") + line(unaligned, " of unaligned problems") +
         line(to_pad_copy, " to pad+copy");
}

std::string suite_table(std::span<const SuiteSummary> suites, bool colour) {
  const bool pads =
      std::ranges::any_of(suites, [](const SuiteSummary& one) { return one.mean_pad_copy_ratio.has_value(); });
  std::vector<output::Column> columns{{"suite"}};
  for (const char* title : {"results", "mean ratio", "target", "least ratio", "target"})
    columns.push_back({title, output::Align::right});
  columns.push_back({"met"});
  if (pads) columns.push_back({"mean ratio to pad+copy", output::Align::right});
  output::Table table(columns);
  for (const SuiteSummary& one : suites) {
    std::vector<std::string> cells{
        suite_label(one.suite, one.group),
        std::to_string(one.results),
        figure_cell(one.mean_ratio, 3),
        figure_cell(one.target.mean, 3),
        figure_cell(one.least_ratio, 3),
        figure_cell(one.target.least, 3),
        one.met ? output::paint(*one.met ? "yes" : "no", *one.met ? output::Tone::good : output::Tone::warning, colour)
                : "-"};
    if (pads) cells.push_back(figure_cell(one.mean_pad_copy_ratio, 3));
    table.add(cells);
  }
  return "\n" + table.text() + "Means are geometric, and targets are those set for an H100.\n";
}

std::string remarks(const GemmReport& report, bool colour) {
  std::string text;
  const auto remark = [&](const std::string& line) {
    if (text.find(line) == std::string::npos) text += line + "\n";
  };
  for (const GemmResult& gemm : report.results) {
    const std::string shape = shape_of(gemm);
    if (!gemm.verified) {
      remark(output::paint(fmt::format("{}, {}: {}", shape, gemm.kernel, gemm.failure.value_or("-")), output::Tone::bad,
                           colour));
    }
    if (!gemm.cold_l2.value_or(true)) remark(shape + " is too small to rotate out of L2, so it ran warm.");
    if (gemm.cublas_rejected != 0) {
      remark(fmt::format("{}: {} of {}'s heuristics refused to run or failed verification, and were left out.", shape,
                         gemm.cublas_rejected, gemm.baseline));
    }
    if (gemm.burst.seconds && !gemm.burst.ratio && gemm.cublas_heuristics == 0)
      remark(fmt::format("{}: {} gave nothing to compare with, so there is no ratio.", shape, gemm.baseline));
  }
  long long predicted = 0;
  for (const GemmResult& gemm : report.results) predicted += gemm.predicted_outputs;
  if (predicted > 0) remark(fmt::format("{} sampled outputs had the very bits that the host predicts.", predicted));
  for (const std::string& note : report.notes) remark(note);
  return text.empty() ? text : "\n" + text;
}

}  // namespace

Type GemmResult::type() const {
  gemm::Problem typed;
  gemm::set_dtype(typed, dtype);
  return typed.type;
}

bool GemmReport::verified() const { return std::ranges::all_of(results, &GemmResult::verified); }

double geometric_mean(std::span<const double> ratios) {
  double logarithms = 0;
  for (const double ratio : ratios) logarithms += std::log(ratio);
  return std::exp(logarithms / static_cast<double>(ratios.size()));
}

std::string suite_label(const std::string& suite, const std::optional<std::string>& group) {
  return group ? suite + ", " + *group : suite;
}

SuiteSummary summarize_suite(const SuiteCase& member, std::span<const GemmResult> results) {
  const SuiteTarget& target = member.target;
  SuiteSummary summary{.suite = member.suite, .group = member.group, .target = target};
  std::vector<double> ratios;
  std::vector<double> to_pad_copy;
  for (const GemmResult& gemm : results) {
    if (gemm.suite != member.suite || gemm.group != member.group) continue;
    ++summary.results;
    if (gemm.burst.ratio) ratios.push_back(*gemm.burst.ratio);
    if (gemm.pad_copy_ratio) to_pad_copy.push_back(*gemm.pad_copy_ratio);
  }
  if (!to_pad_copy.empty() && std::ssize(to_pad_copy) == summary.results)
    summary.mean_pad_copy_ratio = geometric_mean(to_pad_copy);
  if (ratios.empty() || std::ssize(ratios) != summary.results) return summary;
  const double mean = geometric_mean(ratios);
  const double least = std::ranges::min(ratios);
  summary.mean_ratio = mean;
  summary.least_ratio = least;
  if (target.mean || target.least) summary.met = mean >= target.mean.value_or(0) && least >= target.least.value_or(0);
  return summary;
}

void to_json(Json& json, const GemmResult& gemm) { json = GemmWriter::write(gemm); }

Json to_result(const GemmReport& report) {
  Json json = output::make_result("gemm", output::source_of(report.machine), report.machine);
  fields(report, GemmWriter{&json});
  return json;
}

GemmReport read_gemm_report(const Json& result) {
  GemmReport report{.machine = result.value("machine", output::Machine{})};
  fields(report, GemmReader{&result});
  for (GemmResult& one : report.results) {
    if (std::ranges::count(gemm::gemm_layout_names, one.layout) == 0) {
      throw BadInput(fmt::format("a saved GEMM has the layout {}, where {} belongs.", support::excerpt(one.layout),
                                 lw::alternatives(gemm::gemm_layout_names)));
    }
    if (std::ranges::count(gemm::dtype_names(), one.dtype) == 0) {
      throw BadInput(
          fmt::format("a saved GEMM has the unknown type {}; save it again with --out.", support::excerpt(one.dtype)));
    }
    if (one.out_dtype == Type::none) one.out_dtype = one.type();
    one.details = saved_details(one.problem);
  }
  return report;
}

std::string gemm_text(const GemmReport& report, bool colour) {
  KernelTable kernels;
  const std::string rates = rate_table(report.results, kernels, colour);
  return validators::gemm_heading(report.machine, report.cublas_version) + rates +
         (report.suites.empty() ? mean_ratios(report.results) : suite_table(report.suites, colour)) + "\n" +
         kernels.text() + remarks(report, colour);
}

}  // namespace lw::microbench
