// Finding CUDA's programs, libraries and headers, and their versions.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/support/process.hpp>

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

/// Offers `accept` each folder that is laid out as a toolkit is, and returns the one that it takes. They are the
/// toolkit on PATH, the build's, $CUDA_HOME, $CUDA_PATH, the usual places, and then NVIDIA's wheels in the chosen
/// Python.
std::optional<std::filesystem::path> find_toolkit(const std::function<bool(const std::filesystem::path&)>& accept);

/// Looks for a program on PATH, and then where `find_toolkit` does.
std::optional<std::filesystem::path> find_tool(std::string_view name);

/// Those in which NVRTC finds cuda_fp16.h and its kin. Empty if there are none.
std::vector<std::filesystem::path> cuda_include_folders();

/// For a process that is itself Python: its sys.path, in which to look for wheels. Call it before any search.
void use_python_path(const std::vector<std::string>& folders);

}  // namespace lw::runtime
