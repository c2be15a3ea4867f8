// The figures of a saved result, under names that match between runs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/output/result.hpp>
#include <lanewise/output/table.hpp>

namespace lw::reports {

struct Measurement {
  std::string unit;
  double value = 0;
  double spread = 0;  ///< The range of its samples over their median.
  /// Unset for clocks, power and the rival's rate, which explain a change but are none.
  std::optional<bool> higher_is_better;
};

/// From worst to best. `good` is passed, proved or verified.
enum class Standing { bad, skipped, good };

/// A probe, a GEMM, a check or a row of discovered numerics.
struct Subject {
  std::string id;  ///< The same from run to run.
  Standing standing = Standing::good;
  std::map<std::string, std::string> facts;
  std::map<std::string, Measurement> measurements;
  /// Looser names, the closest first, under which another run may hold it: a suite's row is also its problem.
  std::vector<std::string> aliases;
  bool in_suite = false;  ///< A GEMM that ran as a row of a suite.
};

/// The commands whose results have subjects.
enum class Measuring : unsigned char { validate, bench, gemm };

/// Nothing for a result of any other command.
std::optional<Measuring> measuring_of(const support::Json& result);

/// By GPU number. A result that names no number is of GPU 0.
std::map<std::string, output::Machine> machines_of(const support::Json& result);

/// Throws BadInput unless `result` is a whole result of validate, bench or gemm. `name` is what errors call it.
std::vector<Subject> subjects_of(const support::Json& result, std::string_view name);

/// A row for each measurement.
output::Table measurement_table(const std::vector<Subject>& subjects);

}  // namespace lw::reports
