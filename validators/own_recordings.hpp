// The recordings that lanewise made on real GPUs, which travel inside the binary.
#pragma once

#include <string>
#include <vector>

#include <lanewise/formats/recording.hpp>

namespace lw::validators {

/// Who and what each one verified, without its runs.
std::vector<formats::Recording> own_recording_headers();

/// A recording's file, or where there is no such file, the own recording of that name, such as "h100-quick".
formats::Recording load_recording(const std::string& name);

}  // namespace lw::validators
