// The result of `bench`.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/microbench/probe.hpp>
#include <lanewise/output/result.hpp>

namespace lw::microbench {

/// From best to worst. `skipped` is a limit of the compiler or of lanewise, and says nothing about the GPU.
enum class ProbeStatus : unsigned char { proved, unproved, skipped, refused, failed };

inline constexpr std::array probe_statuses{ProbeStatus::proved, ProbeStatus::unproved, ProbeStatus::skipped,
                                           ProbeStatus::refused, ProbeStatus::failed};

const char* name(ProbeStatus status);

/// Whether the probe fails its command.
constexpr bool is_failure(ProbeStatus status) { return status >= ProbeStatus::refused; }
/// Whether its figures may be used.
constexpr bool is_usable(ProbeStatus status) { return status <= ProbeStatus::unproved; }

/// Of a saved probe. A word that is no status counts as `failed`.
ProbeStatus status_of(const support::Json& probe);

struct Outcome {
  ProbeStatus status = ProbeStatus::proved;
  std::string reason;
  std::string sass;
  std::optional<Translation> translation;
  std::vector<BuiltKernel> kernels;
  std::vector<Metric> rested;
  Measurement measurement;

  void lower_to(ProbeStatus worse, const std::string& why) {
    if (worse <= status) return;
    status = worse;
    reason = why;
  }
  [[nodiscard]] const Translation* known_translation() const { return translation ? &*translation : nullptr; }
};

/// Adds the counts and the entries to a `bench` result.
void add_outcomes(support::Json& result, const Probes& probes, std::span<const Outcome> outcomes);

}  // namespace lw::microbench

namespace lw::microbench::metric {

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

}  // namespace lw::microbench::metric

namespace lw::microbench {

/// Whether a probe was measured, and its figures may be used.
bool has_figures(const support::Json& probe);

/// The median of its `rate`, or 0 if it has none that may be used.
double rate_of(const support::Json& probe);

/// Its label, less the last clause if that only gives the value of `parameter`, such as ", DRAM" for "source".
std::string label_without(const support::Json& probe, const char* parameter);

/// Of the probes of `group` that have these `parameters`, and this implementation if one is given. Null if there is
/// none.
const support::Json* fastest(const support::Json& probes, std::string_view group, const support::Json& parameters,
                             std::string_view implementation = {});

/// The multiplies that stand for all those that differ from them only in shape, sign or accumulator.
std::vector<const support::Json*> fastest_of_each_kind(const support::Json& probes);

struct Emulation {
  const support::Json* emulated;
  const support::Json* native;  ///< What would replace it.
};

/// The fastest dense mma of each type that has an emulated one.
std::vector<Emulation> emulations(const support::Json& probes);

}  // namespace lw::microbench
