#include <lanewise/render/validation.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/formats/check_group.hpp>
#include <lanewise/render/numerics_table.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {
namespace {

using formats::Check;
using formats::Status;
using formats::Validation;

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
  const auto [family, a_type] = formats::parse_group(group);
  return a_type.empty() ? family : family + ' ' + a_type;
}

std::vector<Row> rows_of(const Validation& validation) {
  const bool fold = validation.checks.size() > most_unfolded;
  std::vector<Row> rows;
  for (const Check& check : validation.checks) {
    const bool folds = fold && check.kind != formats::check_kind::soak;
    const std::string name = folds ? folded_name(check.group) : check.name;
    auto row =
        std::ranges::find_if(rows, [&](const Row& other) { return other.gpu == check.gpu && other.name == name; });
    if (row == rows.end()) row = rows.insert(row, {name, check.gpu});
    ++row->counts[check.status];
    row->elements += check.elements;
    const bool is_detail = check.kind == formats::check_kind::layout && check.status == Status::passed;
    const std::string note = check.unknown ? "not known to lanewise" : check.reason;
    if (row->note.empty() && !is_detail) row->note = check.failure ? check.failure->kind : note;
  }
  return rows;
}

std::string table_text(const Validation& validation, bool colour) {
  Table table({{"check"},
               {"passed", Align::right},
               {"failed", Align::right},
               {"skipped", Align::right},
               {"elements", Align::right},
               {""}});
  for (Row& row : rows_of(validation)) {
    const auto count = [&](Status status, Tone tone) {
      return row.counts[status] == 0 ? std::string("-") : paint(std::to_string(row.counts[status]), tone, colour);
    };
    table.add({validation.machines.size() > 1 ? fmt::format("GPU {}: {}", row.gpu, row.name) : row.name,
               count(Status::passed, Tone::good), count(Status::failed, Tone::bad),
               count(Status::skipped, Tone::warning), std::to_string(row.elements), row.note});
  }
  return table.text();
}

std::string source_text(const Validation& validation) {
  std::string text;
  for (const auto& [gpu, machine] : validation.machines) {
    const std::string what = fmt::format("{} ({}, {})", machine.gpu, machine.arch, machine.compiler);
    if (validation.source == formats::Source::gpu) text += fmt::format("Run on GPU {}: {}.\n", gpu, what);
    if (validation.source == formats::Source::model) text += "No GPU was used: the host model played one.\n";
    if (validation.source == formats::Source::recording) {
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
    text += fmt::format("\n{} {}", paint("FAILED", Tone::bad, colour), formats::failure_text(check));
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
    text += fmt::format("GPU {} ended {}.\n", gpu, formats::conditions_text(range));
  }
  if (validation.interrupted) text += "Interrupted: these are the results so far.\n";
  std::uint64_t elements = 0;
  for (const Check& check : validation.checks) elements += check.elements;
  return text + fmt::format("{} elements compared.\n{} passed, {} failed, {} skipped\n", elements,
                            validation.count(Status::passed), validation.count(Status::failed),
                            validation.count(Status::skipped));
}

}  // namespace lw::render
