// Internal to this layer: NVRTC itself, loaded on first use.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <lanewise/runtime/compiler/compiler.hpp>

namespace lw::runtime::detail {

struct NvrtcInfo {
  int major = 0;
  int minor = 0;
  std::vector<Arch> archs;
  std::string identity;  ///< Tells patch releases apart too, which the version does not.
};

const NvrtcInfo& nvrtc_info();

/// The file that it was loaded from.
const std::string& nvrtc_path();

/// Fills in the cubin, the PTX and the log.
Binary run_nvrtc(const Source& source, std::span<const std::string> options, std::span<const Header> headers);

}  // namespace lw::runtime::detail
