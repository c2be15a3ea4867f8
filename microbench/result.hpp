// The result of `bench`, and its JSON.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <lanewise/output/result.hpp>

namespace lw::microbench {

/// Each set holds the ones before it.
enum class ProbeSet { quick, standard, all };

/// From best to worst. `skipped` is a limit of the compiler or of lanewise, and says nothing about the GPU.
enum class ProbeStatus : unsigned char { proved, unproved, skipped, refused, failed };

inline constexpr std::array probe_statuses{ProbeStatus::proved, ProbeStatus::unproved, ProbeStatus::skipped,
                                           ProbeStatus::refused, ProbeStatus::failed};

const char* name(ProbeStatus status);

/// Whether the probe fails its command.
constexpr bool is_failure(ProbeStatus status) { return status >= ProbeStatus::refused; }
/// Whether its figures may be used.
constexpr bool is_usable(ProbeStatus status) { return status <= ProbeStatus::unproved; }

namespace metric {

inline constexpr const char* rate = "rate";
inline constexpr const char* latency = "latency";
inline constexpr const char* issue_interval = "issue_interval";
inline constexpr const char* wavefronts = "wavefronts";
inline constexpr const char* clock = "clock";
inline constexpr const char* sustained_rate = "sustained_rate";
inline constexpr const char* sustained_clock = "sustained_clock";
inline constexpr const char* power = "power";

inline constexpr const char* all[] = {rate,  latency,        issue_interval,  wavefronts,
                                      clock, sustained_rate, sustained_clock, power};

/// The one parameter that only a measurement tells.
inline constexpr const char* agrees = "agrees";

}  // namespace metric

struct Metric {
  std::string name;
  std::string unit;
  double median = 0;
  double spread = 0;
  bool higher_is_better = false;
  std::optional<double> peak;
};

struct GridPoint {
  int warps = 0;
  int chains = 0;
  double rate = 0;
};

using Parameter = std::pair<std::string, std::variant<bool, int, std::string>>;
using Parameters = std::vector<Parameter>;

struct ProbeResult {
  std::string id;
  std::string group;
  std::string form;  ///< The form's spelling, or what stands for it where there is no form.
  std::string label;
  /// The label that two probes share if they differ only in their data or their source. It is empty for the others.
  std::string pair_label;
  Parameters parameters;
  std::string sass;
  std::string implementation;  ///< As `implementation_name` gives it.
  ProbeStatus status = ProbeStatus::proved;
  std::string reason;  ///< Why it is not proved.
  std::vector<Metric> metrics;
  std::vector<GridPoint> grid;
  std::vector<std::string> throttle_reasons;

  /// Whether it was measured, and its figures may be used.
  [[nodiscard]] bool has_figures() const { return is_usable(status) && !metrics.empty(); }
  /// Null if it has no metric of this name.
  [[nodiscard]] const Metric* find_metric(std::string_view name) const;
  /// The median of its `rate`, or 0 if it has none that may be used.
  [[nodiscard]] double rate() const;
  /// Whether each of these parameters has the given value.
  [[nodiscard]] bool has(const Parameters& wanted) const;

  /// Nothing if it has no parameter of this name and type.
  template <class Value>
  [[nodiscard]] std::optional<Value> parameter(std::string_view name) const {
    const auto found = std::ranges::find(parameters, name, &Parameter::first);
    const Value* value = found == parameters.end() ? nullptr : std::get_if<Value>(&found->second);
    return value == nullptr ? std::nullopt : std::optional(*value);
  }
};

struct BenchResult {
  output::Source source = output::Source::model;
  output::Machine machine;
  ProbeSet set = ProbeSet::standard;
  double seconds = 0;
  std::vector<ProbeResult> probes;

  [[nodiscard]] int count(ProbeStatus status) const;
  /// How many probes count as failed checks.
  [[nodiscard]] int failures() const;
  /// Whether there are probes, and every one was skipped.
  [[nodiscard]] bool all_skipped() const;
};

/// What `bench --json` prints.
support::Json to_result(const BenchResult& result);
void to_json(support::Json& json, const ProbeResult& probe);

/// Reads what `to_result` wrote. A word that is no status counts as `failed`. Throws the JSON library's exception if a
/// field is missing or has the wrong type.
BenchResult read_bench_result(const support::Json& json);

/// The fastest probe of `group` that has these `parameters`, and this implementation if one is given. Null if there is
/// none.
const ProbeResult* fastest(const BenchResult& result, std::string_view group, const Parameters& parameters,
                           std::string_view implementation = {});

/// The fastest multiply of each group, type, sparsity and implementation.
std::vector<const ProbeResult*> fastest_of_each_kind(const BenchResult& result);

struct Emulation {
  const ProbeResult* emulated;
  const ProbeResult* native;  ///< What would replace it.
};

/// The fastest dense mma of each type that has an emulated one.
std::vector<Emulation> emulations(const BenchResult& result);

}  // namespace lw::microbench
