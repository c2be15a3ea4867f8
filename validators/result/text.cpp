#include <lanewise/validators/result/text.hpp>

#include <fmt/core.h>
#include <fmt/format.h>
#include <algorithm>

#include <lanewise/output/result.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/validators/result/numerics.hpp>
#include <lanewise/validators/result/validation.hpp>

namespace lw::validators {
namespace {

constexpr std::size_t most_unfolded = 24;
constexpr int most_failures_in_full = 10;

struct Row {
  std::string name;
  int gpu = 0;
  std::map<Status, int> counts;
  std::uint64_t elements = 0;
  std::string note;
};

/// "mma.sp f32.bf16.bf16" folds to "mma.sp bf16": the family and A's type.
std::string folded_name(const std::string& group) {
  const auto [family, a_type] = parse_group(group);
  return a_type.empty() ? family : family + ' ' + a_type;
}

std::vector<Row> rows_of(const Validation& validation) {
  const bool fold = validation.checks.size() > most_unfolded;
  std::vector<Row> rows;
  for (const Check& check : validation.checks) {
    const bool folds = fold && check.kind != check_kind::soak;
    const std::string name = folds ? folded_name(check.group) : check.name;
    auto row =
        std::ranges::find_if(rows, [&](const Row& other) { return other.gpu == check.gpu && other.name == name; });
    if (row == rows.end()) row = rows.insert(row, {name, check.gpu});
    ++row->counts[check.status];
    row->elements += check.elements;
    const bool is_detail = check.kind == check_kind::layout && check.status == Status::passed;
    const std::string note = check.unknown ? "not known to lanewise" : check.reason;
    if (row->note.empty() && !is_detail) row->note = check.failure ? check.failure->kind : note;
  }
  return rows;
}

std::string table_text(const Validation& validation, bool colour) {
  output::Table table({{"check"},
                       {"passed", output::Align::right},
                       {"failed", output::Align::right},
                       {"skipped", output::Align::right},
                       {"elements", output::Align::right},
                       {""}});
  for (Row& row : rows_of(validation)) {
    const auto count = [&](Status status, output::Tone tone) {
      return row.counts[status] == 0 ? std::string("-")
                                     : output::paint(std::to_string(row.counts[status]), tone, colour);
    };
    table.add({validation.machines.size() > 1 ? fmt::format("GPU {}: {}", row.gpu, row.name) : row.name,
               count(Status::passed, output::Tone::good), count(Status::failed, output::Tone::bad),
               count(Status::skipped, output::Tone::warning), std::to_string(row.elements), row.note});
  }
  return table.text();
}

std::string source_text(const Validation& validation) {
  std::string text;
  for (const auto& [gpu, machine] : validation.machines) {
    const std::string what = fmt::format("{} ({}, {})", machine.gpu, machine.arch, machine.compiler);
    if (validation.source == output::Source::gpu) text += fmt::format("Run on GPU {}: {}.\n", gpu, what);
    if (validation.source == output::Source::model) text += "No GPU was used: the host model played one.\n";
    if (validation.source == output::Source::recording) {
      text += fmt::format("No GPU was used: this holds the model to a recording of {}.\n", what);
    }
  }
  return text + fmt::format("Level {}, seed {}. Every element is compared bit for bit.\n\n", validation.level,
                            validation.seed);
}

std::string relabelling_text(const Validation& validation) {
  const auto count = std::ranges::count_if(
      validation.checks, [](const Check& check) { return check.status == Status::passed && check.up_to_relabelling; });
  if (count == 0) return "";
  return fmt::format("Layouts verified only up to relabelling: {}. `layout FORM --device` says what anchors each.\n",
                     count);
}

std::string verdicts_text(const Validation& validation) {
  std::string text;
  std::map<std::string, std::vector<const Check*>> unknown_by_reason;
  for (const Check& check : validation.checks) {
    if (check.unknown) unknown_by_reason[check.reason].push_back(&check);
  }
  for (const auto& [reason, checks] : unknown_by_reason) {
    const std::string more = checks.size() == 1 ? "" : fmt::format(" and {} more", checks.size() - 1);
    text += fmt::format("Skipped {}{}, as {}.\n", checks.front()->name, more, reason);
  }
  for (const auto& [gpu, machine] : validation.machines) {
    if (validation.fitted_gpus.contains(gpu)) {
      text += fmt::format("lanewise has no rows for {}, so GPU {} is held to rows that were fitted to it.\n",
                          machine.arch, gpu);
    }
    const std::string verdict = validation.verdict(gpu);
    if (!verdict.empty()) text += fmt::format("Verdict on GPU {}: {}.\n", gpu, verdict);
  }
  return text;
}

std::string failures_text(const Validation& validation, bool colour) {
  std::string text;
  int failures = 0;
  for (const Check& check : validation.checks) {
    if (check.status != Status::failed || ++failures > most_failures_in_full) continue;
    text += fmt::format("\n{} {}", output::paint("FAILED", output::Tone::bad, colour), failure_text(check));
  }
  if (failures > most_failures_in_full) {
    text +=
        fmt::format("\n{} more failures are in the output of --json and --junit.\n", failures - most_failures_in_full);
  }
  return text;
}

}  // namespace

std::string validation_text(const Validation& validation, bool colour) {
  std::string text = source_text(validation) + table_text(validation, colour) +
                     numerics_text(validation.numerics, validation.machines.size() > 1) +
                     failures_text(validation, colour) + "\n" + relabelling_text(validation) +
                     verdicts_text(validation);
  for (const auto& [gpu, range] : validation.conditions) {
    text += fmt::format("GPU {} ended {}.\n", gpu, conditions_text(range));
  }
  if (validation.interrupted) text += "Interrupted: these are the results so far.\n";
  std::uint64_t elements = 0;
  for (const Check& check : validation.checks) elements += check.elements;
  return text + fmt::format("{} elements compared.\n{} passed, {} failed, {} skipped\n", elements,
                            validation.count(Status::passed), validation.count(Status::failed),
                            validation.count(Status::skipped));
}

namespace {

// A failed check in words, for a terminal and for JUnit alike.

std::string mismatch_text(const Mismatch& m) {
  const std::string place = m.lane < 0 ? "" : fmt::format("lane {}, register {}, slot {}, ", m.lane, m.reg, m.slot);
  return fmt::format("{}{}: expected {}, got {}", place, m.element, m.expected, m.got);
}

}  // namespace

std::string failure_text(const Check& check) {
  if (!check.failure) return fmt::format("{}\n  {}\n", check.name, check.reason);
  const Failure& f = *check.failure;
  std::string text = fmt::format("{}\n  {}: {}\n", check.name, f.kind, f.cause);
  if (!f.variant.empty()) text += fmt::format("  issued with {}\n", f.variant);
  if (!f.inputs.empty()) {
    text += fmt::format("  inputs: {}{}{}\n", f.inputs, f.trial < 0 ? "" : fmt::format(", trial {}", f.trial),
                        f.sm < 0 ? "" : fmt::format(", on SM {}", f.sm));
  }
  if (f.first) text += fmt::format("  {}\n", mismatch_text(*f.first));
  if (check.wrong_elements != 0) {
    text += fmt::format("  {} of {} elements are wrong\n", check.wrong_elements, check.elements);
  }
  if (!f.shrunk.empty()) {
    text += check.kind == check_kind::numerics ? "  the simplest of them:\n"
                                               : "  shrunk to these inputs, with the rest zero:\n";
  }
  for (const std::string& line : f.shrunk) text += fmt::format("    {}\n", line);
  if (!f.repeat.empty()) text += fmt::format("  repeat with: {}\n", f.repeat);
  return text;
}

// A GPU's conditions in words, which a soak's saved failures quote.

std::string conditions_text(const ConditionsRange& range) {
  std::vector<std::string> parts;
  const auto add = [&](const std::optional<ConditionsRange::Range>& seen, const char* unit) {
    if (!seen) return;
    const std::string least = seen->least == seen->most ? "" : fmt::format("{:.0f} to ", seen->least);
    parts.push_back(fmt::format("{}{:.0f} {}", least, seen->most, unit));
  };
  add(range.sm_clock_mhz, output::unit::megahertz);
  add(range.watts, output::unit::watts);
  add(range.celsius, "°C");
  if (parts.empty()) return fmt::format("after {:.0f} s, with no sensors to read", range.seconds);
  if (!range.throttle_reasons.empty())
    parts.push_back(fmt::format("held back by {}", fmt::join(range.throttle_reasons, " and ")));
  return fmt::format("after {:.0f} s, at {}", range.seconds, fmt::join(parts, ", "));
}

std::string conditions_text(const Conditions& conditions) {
  ConditionsRange range;
  range.add(conditions);
  return conditions_text(range);
}

namespace {

// The results of `validate` as JUnit XML.

std::string junit_case(const Check& check, bool several_gpus) {
  const std::string group = several_gpus ? fmt::format("GPU {}: {}", check.gpu, check.group) : check.group;
  const std::string head = fmt::format(R"(    <testcase classname="{}" name="{}")", output::escape_xml(group),
                                       output::escape_xml(check.name));
  if (check.status == Status::passed) return head + "/>\n";
  const std::string body =
      check.failure
          ? fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", output::escape_xml(check.failure->kind),
                        output::escape_xml(check.failure->cause), output::escape_xml(failure_text(check)))
          : fmt::format(R"(<{} message="{}"/>)", check.status == Status::failed ? "failure" : "skipped",
                        output::escape_xml(check.reason));
  return fmt::format("{}>{}</testcase>\n", head, body);
}

}  // namespace

std::string to_junit(const Validation& validation) {
  const int errors = validation.interrupted ? 1 : 0;
  const std::string counts =
      fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", validation.checks.size() + errors,
                  validation.count(Status::failed), errors, validation.count(Status::skipped));
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite name=\"lanewise validate\" {0}>\n"
      "    <properties>\n",
      counts);
  const auto property = [&](std::string_view key, std::string_view value) {
    xml += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", key, output::escape_xml(value));
  };
  property("source", name(validation.source));
  for (const auto& [gpu, machine] : validation.machines) property(fmt::format("gpu{}", gpu), machine.gpu);
  property("level", validation.level);
  property("seed", std::to_string(validation.seed));
  xml += "    </properties>\n";
  for (const Check& check : validation.checks) xml += junit_case(check, validation.machines.size() > 1);
  if (validation.interrupted) {
    xml += R"(    <testcase classname="run" name="run"><error message="the run was interrupted"/></testcase>)"
           "\n";
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace lw::validators
