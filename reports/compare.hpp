// `compare`: what changed between two saved results.
#pragma once

#include <lanewise/output/result.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/reports/measurements.hpp>

namespace lw::reports {

/// `too_noisy` is a measurement whose samples lie so far apart that they could hide a regression. `not_asked` is a
/// suite's row, where the second run is of single problems.
enum class Verdict : unsigned char { worse, too_noisy, better, different, only_before, only_after, not_asked };

const char* name(Verdict verdict);

struct Change {
  std::string id;
  std::string what;  ///< A fact's or a measurement's name. Empty where only one run has the subject.
  std::string before;
  std::string after;
  std::optional<double> relative;  ///< Of a measurement: after over before, less one.
  Verdict verdict = Verdict::different;
};

/// The least relative changes that count, however steady the samples within each run were.
struct Tolerances {
  double cycles = 0.01;
  double rates = 0.03;
};

struct Changes {
  int subjects = 0;  ///< That both runs have.
  int measurements = 0;
  int still_failing = 0;     ///< Subjects that fail in both runs.
  std::vector<Change> list;  ///< Worse ones first.

  [[nodiscard]] int count(Verdict verdict) const;
  /// What got worse, is gone, or is too noisy to clear.
  [[nodiscard]] int regressions() const;
};

/// A measurement has changed if it moved by more than its tolerance, and by more than half the two spreads together.
Changes compare(const std::vector<Subject>& before, const std::vector<Subject>& after, Tolerances tolerances = {});

/// The same of two saved results, with what errors call them. The second is also worse if it was interrupted, has fewer
/// GPUs or SMs, or is not from a GPU although the first is. Throws BadInput if they have no subject in common.
Changes compare_results(const support::Json& before, std::string_view before_name, const support::Json& after,
                        std::string_view after_name, Tolerances tolerances = {});

/// `before` and `after` are the results that were compared.
support::Json to_result(const Changes& comparison, const support::Json& before, const support::Json& after);

/// Every change.
output::Table comparison_table(const Changes& comparison);

/// `before` and `after` are the results that were compared. What only one run has is counted, not listed.
std::string comparison_text(const Changes& comparison, const support::Json& before, const support::Json& after);

}  // namespace lw::reports
