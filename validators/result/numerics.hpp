// What discovery found of a GPU's arithmetic.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <lanewise/output/result.hpp>

namespace lw::validators {

/// `FoundParameter::alike`, where every value explains the answers.
inline constexpr const char* unobservable = "unobservable";

struct FoundParameter {
  std::string name;
  std::string value;  ///< One that explains every answer.
  /// Empty if no other value does. Otherwise `unobservable`, or the values that do, such as "-124 or less".
  std::string alike;

  bool operator==(const FoundParameter&) const = default;
  /// All that the answers show of it.
  [[nodiscard]] const std::string& shown() const { return alike.empty() ? value : alike; }
};

struct NumericsFinding {
  std::string row;  ///< Such as "sparse bf16 to f32".
  int gpu = 0;
  std::vector<std::string> forms;          ///< Those that were probed.
  bool consistent = false;                 ///< Whether the parameters explain the probes, and fresh data too.
  std::vector<FoundParameter> parameters;  ///< The nearest that were found, if they do not.
  std::vector<std::string> matches;        ///< The architectures whose row gives the same answers.
  bool from_known_row = false;             ///< The search from neutral values failed, and began again from a known row.
  bool unknown = false;  ///< It differs from the model only where the model is a guess, or rests on one compiler.

  bool operator==(const NumericsFinding&) const = default;
};

/// By row, the value of each parameter.
using FittedRows = std::map<std::string, std::map<std::string, std::string>>;

/// Those of the findings that are consistent.
FittedRows fitted_rows(std::span<const NumericsFinding> findings);

void to_json(support::Json& json, const NumericsFinding& finding);
void from_json(const support::Json& json, NumericsFinding& finding);

/// The discovered parameters of each row, beside the architectures that share them. Empty if there are none.
std::string numerics_text(std::span<const NumericsFinding> findings, bool several_gpus);

/// The known rows that a finding matches, or why there are none.
std::string matches_text(const NumericsFinding& finding);
/// The parameters that have a column of their own.
std::vector<std::string> headline_parameters();

}  // namespace lw::validators
