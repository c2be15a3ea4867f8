// What `tune` has measured, in the cache's folder: one file for each kind of GPU and each problem.
#pragma once

#include <filesystem>
#include <optional>

#include <lanewise/formats/tuning.hpp>
#include <lanewise/gemm/choice.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::gemm {

using formats::Trial;
using formats::Tuning;

/// None if the cache is off. Problems that differ only in the values of alpha and beta share a file.
std::optional<std::filesystem::path> tuning_path(const runtime::Device& device, const Problem& problem);

/// A missing or damaged file, or one of another version, is the same as an empty one.
Tuning load_tuning(const runtime::Device& device, const Problem& problem);
void save_tuning(const runtime::Device& device, const Problem& problem, const Tuning& tuning);

}  // namespace lw::gemm
