// What `tune` and `fit` have measured, in the cache's folder: for each kind of GPU, a file for each problem and one for
// the cost model.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/gemm/config/choice.hpp>
#include <lanewise/gemm/dispatch/wgmma_cost.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::gemm {

struct Trial {
  std::string flags;    ///< As `gemm` takes them.
  double seconds = 0;   ///< 0 if it failed.
  std::string failure;  ///< A sentence, or empty.
};

struct Tuning {
  std::string build;  ///< Names the compiler and the kernels' source. Another build's trials are not resumed.
  std::vector<Trial> trials;
  std::string winner;  ///< Flags, once a sweep has ended.
};

/// None if the cache is off. Problems that differ only in the values of alpha and beta share a file.
std::optional<std::filesystem::path> tuning_path(const runtime::Device& device, const Problem& problem);

/// A missing or damaged file, or one of another version, is the same as an empty one.
Tuning load_tuning(const runtime::Device& device, const Problem& problem);
void save_tuning(const runtime::Device& device, const Problem& problem, const Tuning& tuning);

/// Those that `fit` stored, or else the built-in ones. The file is read once in a process.
const Coefficients& load_coefficients(const runtime::Device& device);
/// Returns the file, or none if the cache is off.
std::optional<std::filesystem::path> save_coefficients(const runtime::Device& device, const Coefficients& model);

}  // namespace lw::gemm
