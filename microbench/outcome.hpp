// Internal to this layer: what has become of a probe, and how a result says so.
#pragma once

#include <lanewise/formats/probe_status.hpp>
#include <lanewise/microbench/probe.hpp>

namespace lw::microbench {

struct Outcome {
  formats::ProbeStatus status = formats::ProbeStatus::proved;
  std::string reason;
  std::string sass;
  std::optional<Translation> translation;
  std::vector<BuiltKernel> kernels;
  std::vector<Metric> rested;
  Measurement measurement;

  void lower_to(formats::ProbeStatus worse, const std::string& why) {
    if (worse <= status) return;
    status = worse;
    reason = why;
  }
  [[nodiscard]] const Translation* known_translation() const { return translation ? &*translation : nullptr; }
};

/// Adds the counts and the entries to a `bench` result.
void add_outcomes(formats::Json& result, const Probes& probes, std::span<const Outcome> outcomes);

}  // namespace lw::microbench
