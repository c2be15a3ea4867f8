// The recordings that lanewise made on real GPUs, which travel inside the binary.
#pragma once

#include <string>

#include <lanewise/formats/recording.hpp>
#include <lanewise/formats/verified_forms.hpp>

namespace lw::validators {

inline constexpr const char* own_quick_recording = "h100-quick";
inline constexpr const char* own_full_recording = "h100-full";

/// The forms on which those GPUs agreed with the model.
formats::VerifiedForms verified_forms();

/// A recording's file, or where there is no such file, the own recording of that name.
formats::Recording load_recording(const std::string& name);

/// What `command`, "bench" or "gemm", gave on the project's H100. Its source is `recording`.
formats::Json own_result(std::string_view command);

}  // namespace lw::validators
