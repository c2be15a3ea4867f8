// Where this machine keeps the parts of CUDA: in a toolkit, or in NVIDIA's Python wheels.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/runtime/environment.hpp>
#include <lanewise/runtime/versions.hpp>

namespace lw::runtime {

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
