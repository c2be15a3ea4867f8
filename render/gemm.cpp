#include <lanewise/render/gemm_heading.hpp>
#include <lanewise/render/gemm.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/formats/saved_gemms.hpp>
#include <lanewise/formats/units.hpp>
#include <lanewise/render/json_cells.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {
namespace {

using detail::cell;
using detail::field;
using formats::Json;

/// A column of figures, shown if any result has one.
struct Figure {
  const char* title;
  const char* pointer;
  int decimals;
};

constexpr Figure figures[] = {
    {"µs", "/seconds", 1},
    {formats::unit::tflops, "/tflops", 1},
    {"cuBLASLt", "/cublas_tflops", 1},
    {"ratio", "/ratio", 3},
    {"its first", "/cublas_first_tflops", 1},
    {"it padded", "/cublas_padded_tflops", 1},
    {"overlapped", "/overlapped_tflops", 1},
    {formats::unit::megahertz, "/clock_mhz", 0},
    {"sustained", "/sustained/tflops", 1},
    {"cuBLASLt", "/sustained/cublas_tflops", 1},
    {"ratio", "/sustained/ratio", 3},
    {formats::unit::megahertz, "/sustained/clock_mhz", 0},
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
    return fmt::format(" {} {}{}", cell(field(one, "/dtype")), cell(field(one, "/layout")),
                       formats::problem_details(one));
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
  Table table_{{{"#"}, {"kernel"}, {"SASS"}, {"registers", Align::right}, {"spilled bytes", Align::right}}};
};

std::string rates(const Json& entries, Kernels& kernels, bool colour) {
  std::vector<Column> columns{{"MxNxK"}, {"kernel"}, {"verified"}};
  std::vector<Figure> shown;
  for (const Figure& figure : figures) {
    if (std::ranges::all_of(entries, [&](const Json& entry) { return field(entry, figure.pointer).is_null(); }))
      continue;
    shown.push_back(figure);
    columns.push_back({figure.title, Align::right});
  }
  Table table(columns);
  for (const Json& entry : entries) {
    const bool verified = entry.at("verified");
    std::vector<std::string> cells{problem_of(entry, entries), kernels.label(entry),
                                   paint(verified ? "yes" : "FAILED", verified ? Tone::good : Tone::bad, colour)};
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
    (formats::is_unaligned(entry) ? unaligned : aligned).push_back(ratio);
  }
  const auto line = [](const std::vector<double>& ratios, const char* which) {
    if (ratios.size() < 2) return std::string();
    return fmt::format("Geometric mean of {} ratios{}: {:.3f}\n", ratios.size(), which,
                       formats::geometric_mean(ratios));
  };
  return line(aligned, unaligned.empty() ? "" : " of aligned problems") + line(unaligned, " of unaligned problems");
}

std::string suite_table(const Json& suites, bool colour) {
  Table table({{"suite"},
               {"results", Align::right},
               {"mean ratio", Align::right},
               {"target", Align::right},
               {"least ratio", Align::right},
               {"target", Align::right},
               {"met"}});
  for (const Json& suite : suites) {
    const Json met = field(suite, "/met");
    table.add(
        {cell(field(suite, "/suite")), cell(field(suite, "/results")), cell(suite, {"", "/mean_ratio", 3}),
         cell(suite, {"", "/target_mean", 2}), cell(suite, {"", "/least_ratio", 3}),
         cell(suite, {"", "/target_least", 2}),
         met.is_null() ? "-" : paint(met == true ? "yes" : "no", met == true ? Tone::good : Tone::warning, colour)});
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
      remark(paint(fmt::format("{}, {}: {}", shape, cell(entry.at("kernel")), cell(field(entry, "/failure"))),
                   Tone::bad, colour));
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
  return gemm_heading(result) + table + (suites.empty() ? summary(entries) : suite_table(suites, colour)) + "\n" +
         kernels.text() + remarks(result, colour);
}

}  // namespace lw::render
