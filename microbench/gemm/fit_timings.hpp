// The timings that dispatch's cost model is fitted to: many likely kernels on many drawn shapes.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <lanewise/gemm/config/choice.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::microbench {

struct KernelTiming {
  int kernel = 0;  ///< An index of `FitTimings::kernels`.
  int nanoseconds = 0;
};

struct ShapeTimings {
  Shape shape;  ///< Of a bf16 problem in the `tn` layout.
  std::vector<KernelTiming> timings;
};

struct FitTimings {
  output::Machine machine;
  int l2_bytes = 0;
  std::vector<std::string> kernels;   ///< Flags, as `gemm` takes them.
  std::vector<std::string> failures;  ///< A sentence for each kernel that did not compile or verify.
  std::vector<ShapeTimings> shapes;
};

/// Layers, small odd shapes and random ones, in turn. None has the n and k of a suite's shape, so the suites show how
/// well a fit generalises.
std::vector<Shape> fit_shapes(int count, std::uint64_t seed);

struct FitSweep {
  int shapes = 500;
  int kernels = 800;  ///< The most to compile.
  std::uint64_t seed = 1;
  double seconds = 180;  ///< Shapes that are not reached by then are left out.
  std::function<void(const std::string&)> progress = [](const std::string&) {};
};

FitTimings time_for_fit(const runtime::Device& device, const FitSweep& sweep);

support::Json to_json(const FitTimings& timings);
/// Throws BadInput if it is damaged.
FitTimings read_fit_timings(const support::Json& result);

}  // namespace lw::microbench
