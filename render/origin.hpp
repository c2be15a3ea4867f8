#pragma once

#include <string>

#include <lanewise/formats/results.hpp>

namespace lw::render {

/// Where a saved result's numbers came from, such as "a run on NVIDIA H100 (sm_90, driver 580, NVRTC 13.0)".
std::string origin_text(const formats::Json& result);

}  // namespace lw::render
