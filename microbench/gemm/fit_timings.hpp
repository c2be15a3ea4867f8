// The timings that dispatch's cost model is fitted to: many likely kernels on many drawn shapes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/gemm/config/choice.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::microbench {

/// f16 and e5m2 run as fast as two of these.
inline constexpr Type fit_types[] = {Type::bf16, Type::e4m3, Type::s8, Type::tf32};

struct KernelTiming {
  int kernel = 0;  ///< An index of `FitTimings::kernels`.
  int nanoseconds = 0;
};

struct ShapeTimings {
  gemm::Problem problem;  ///< Only its shape, type, layout and batches are set.
  std::vector<KernelTiming> timings;
};

struct FitTimings {
  output::Machine machine;
  int l2_bytes = 0;
  std::vector<std::string> kernels;   ///< Flags, as `gemm` takes them.
  std::vector<std::string> failures;  ///< A sentence for each kernel that did not compile or verify.
  std::vector<ShapeTimings> shapes;

  /// Throws BadInput if they are from another kind of GPU.
  void append(const FitTimings& more);
};

/// Layers, small odd shapes, random ones, shallow ones and batches, in turn; with `tt` or `nt`, their gradients. None
/// has the n and k of a suite's shape, so the suites show how well a fit generalises.
std::vector<gemm::Problem> fit_problems(Type type, std::string_view layout, int count, std::uint64_t seed);

struct FitSweep {
  std::uint64_t seed = 1;
  std::vector<Type> types{std::begin(fit_types), std::end(fit_types)};
  int seconds = 240;  ///< Of timing, once the kernels are compiled.
  std::function<void(const std::string&)> progress = [](const std::string&) {};
};

FitTimings time_for_fit(const runtime::Device& device, const FitSweep& sweep);

/// Its fields of `fit`'s result.
support::Json timings_json(const FitTimings& timings);
/// Throws BadInput if it is damaged.
FitTimings read_fit_timings(const std::filesystem::path& path);

}  // namespace lw::microbench
