// What became of a probe of `bench`.
#pragma once

#include <array>

#include <lanewise/formats/results.hpp>

namespace lw::formats {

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
ProbeStatus status_of(const Json& probe);

}  // namespace lw::formats
