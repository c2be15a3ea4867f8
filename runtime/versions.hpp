// CUDA's versions, and the wheels that go with this build's.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace lw::runtime {

/// The major version of CUDA that lanewise was built with, and whose libraries it loads.
int cuda_major();

/// The oldest driver that runs this build, as CUDA's calls give a version.
int oldest_driver();

/// The CUDA Toolkit to ask a user for: "13", or "12.8 or a later 12.x".
std::string toolkit_wanted();

/// Such as "13.0", from the number that CUDA's calls give.
std::string cuda_version_text(int version);

/// Such as "13.1.0", from cuBLASLt's number.
std::string cublas_version_text(std::size_t version);

/// NVIDIA's wheel of a part that requirements.hpp names, as a shell is to ask pip for it.
std::string wheel_requirement(std::string_view part);

/// The parts that hold the headers which NVRTC needs.
std::span<const std::string_view> header_wheels();

}  // namespace lw::runtime
