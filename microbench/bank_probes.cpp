// The probes that hold the bank model to measured cycles.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include <lanewise/formats/metric_names.hpp>
#include <lanewise/microbench/shared_access.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>

namespace lw::microbench {
namespace {

using namespace shared_access;

Pattern swizzled(int stride, int swizzle_bytes) {
  return {fmt::format("stride {} swizzle {}", stride, swizzle_bytes),
          [=](int lane) { return hardware_swizzle(swizzle_bytes)(lane * stride); }};
}

/// `sharers` neighbouring lanes read each address.
Pattern broadcast(int sharers, int stride) {
  return {sharers == warp_lanes ? "broadcast" : fmt::format("broadcast to {} stride {}", sharers, stride),
          [=](int lane) { return lane / sharers * stride; }};
}

/// Once shared memory is saturated, an instruction's cycles are in proportion to its wavefronts.
Probe bank_probe(const Access& access, const Pattern& pattern) {
  const int predicted = wavefronts(warp_access(access, pattern));
  Probe probe = probe_of("banks", access);
  probe.variant = "/pattern=" + pattern.name;
  std::ranges::replace(probe.variant, ' ', '_');
  probe.label += ", " + pattern.name;
  probe.parameters.emplace_back("pattern", pattern.name);
  probe.parameters.emplace_back("predicted", predicted);
  probe.kernels = [access](const Translation*) { return std::vector{access.rate_kernel()}; };
  probe.measure = [access, pattern, predicted](Rig& rig, Kernels kernels, const Translation*) {
    const Pattern free = strided(access.width());
    const double free_cycles = median(Session(rig, access, free).interval(kernels[0], most_warps));
    const Session session(rig, access, pattern);
    session.check_rate_kernel(kernels[0]);
    return judge_wavefronts(predicted, session.interval(kernels[0], most_warps),
                            free_cycles / wavefronts(warp_access(access, free)), rig.device().arch);
  };
  return probe;
}

}  // namespace

Measurement judge_wavefronts(int predicted, const Samples& cycles, double free_wavefront_cycles, Arch arch) {
  // Hopper is known to serve a wavefront a clock. Turing takes two, so elsewhere the conflict-free access sets the
  // scale.
  const bool measured_before = arch == h100_arch;
  const double wavefront_cycles = measured_before ? 1 : std::max(1.0, std::round(free_wavefront_cycles));
  const Metric measured = cost(formats::metric::wavefronts, "wavefronts", scaled(cycles, 1 / wavefront_cycles));
  const bool agrees = std::abs(measured.median - predicted) < 0.25;
  Measurement result{.metrics = {measured}, .parameters = {{formats::metric::agrees, agrees}}};
  if (agrees) return result;
  const std::string difference = fmt::format(
      "the bank model predicts {} wavefronts, and an instruction took the time of {:.2f}", predicted, measured.median);
  if (measured_before) {
    result.failure = difference;
  } else {
    result.doubt = difference + "; the model has been measured only on " + arch_name(h100_arch);
  }
  return result;
}

void add_bank_probes(Probes& probes, Arch arch) {
  const auto add = [&](const Access& access, std::initializer_list<Pattern> patterns) {
    if (access.form && !supports(arch, *access.form)) return;
    for (const Pattern& pattern : patterns) probes.push_back(bank_probe(access, pattern));
  };
  const auto matrix = [](std::string_view text) { return Access::of(parse_form(text)); };
  add(matrix("ldmatrix.x4"),
      {strided(16), strided(32), strided(64), strided(80), strided(96), strided(128), strided(144), swizzled(64, 64),
       swizzled(128, 32), swizzled(128, 64), swizzled(128, 128)});
  add(matrix("ldmatrix.x2.trans"), {strided(128), strided(144)});
  add(matrix("ldmatrix.x1"), {strided(64)});
  add(matrix("stmatrix.x4"), {strided(64), strided(128), strided(144), swizzled(128, 128)});
  add({.bytes = 4},
      {strided(4), strided(8), strided(12), strided(128), strided(132), broadcast(32, 0), broadcast(4, 128)});
  add({.bytes = 8}, {strided(8), strided(16), strided(128), strided(136), broadcast(2, 128)});
  add({.bytes = 16}, {strided(16), strided(32), strided(128), strided(144), swizzled(128, 128), broadcast(32, 0)});
  add({.stores = true, .bytes = 4}, {strided(16), strided(128)});
  add({.stores = true, .bytes = 8}, {strided(32)});
  add({.stores = true, .bytes = 16}, {strided(16), strided(64), strided(144)});
}

}  // namespace lw::microbench
