// The names of probes' metrics. A test holds them to the recording on which their readers are tested.
#pragma once

namespace lw::formats::metric {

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

}  // namespace lw::formats::metric
