// The probes of shared memory and its banks.
#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include <lanewise/microbench/probe.hpp>
#include <lanewise/microbench/result.hpp>
#include <lanewise/microbench/shared_access.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>

namespace lw::microbench {
namespace {

// The probes of shared memory: latency and rate by degree of conflict.

using namespace shared_access;

/// Lanes that lie `ways` times too far apart conflict that many ways in every phase.
shared_access::Pattern conflicted(const shared_access::Access& access, int ways) {
  return shared_access::strided(access.width() * ways);
}

Probe conflict_probe(const shared_access::Access& access, int ways) {
  Probe probe = shared_access::probe_of("shared", access);
  probe.variant = fmt::format("/ways={}", ways);
  if (ways > 1) probe.label += fmt::format(", {}-way conflict", ways);
  probe.parameters.emplace_back("trans", access.form && access.form->trans);
  probe.parameters.emplace_back("ways", ways);
  if (ways == 1 && access.form && !access.stores) probe.set = ProbeSet::quick;
  probe.kernels = [access](const Translation*) {
    std::vector kernels{access.rate_kernel()};
    if (!access.stores) kernels.push_back(access.kernel("time_load_latency", chase_depth));
    return kernels;
  };
  probe.measure = [access, ways](ProbeRunner& runner, Kernels kernels, const Translation*) {
    const shared_access::Session session(runner, access, conflicted(access, ways));
    Measurement result;
    if (!access.stores)
      result.metrics.push_back(cost(metric::latency, output::unit::cycles, session.latency(kernels[1])));
    session.check_rate_kernel(kernels[0]);
    Sweep sweep;
    for (int warps = 1; warps <= most_warps; warps *= 2) {
      sweep.add(warps, access_regions,
                support::rates(1.0 * warp_lanes * access.bytes, session.interval(kernels[0], warps)));
    }
    sweep.report(result, output::unit::bytes, shared_peak(runner.device().arch));
    return result;
  };
  return probe;
}

/// Depths and iterations are odd, so the answer is one transposition.
Probe transpose_probe(const Form& form) {
  static constexpr std::pair<int, int> loops[] = {{1, 31}, {8, 3}};
  const shared_access::Access access = shared_access::Access::of(form);
  Probe probe = shared_access::probe_of("shared", access);
  probe.label = name(form.family);
  probe.parameters.emplace_back("trans", true);
  probe.parameters.emplace_back("ways", 1);
  probe.kernels = [form](const Translation*) {
    std::vector<ProbeKernel> kernels;
    for (const auto& [chains, depth] : loops) {
      const std::string call =
          fmt::format("time_transposes<Instruction<{}>, {}, {}>", form_expression(form), chains, depth);
      kernels.push_back({shared_access::header, call, most_block_threads, {{opcode_of(form), chains * depth}}});
    }
    return kernels;
  };
  probe.measure = [form](ProbeRunner& runner, Kernels kernels, const Translation*) {
    std::vector<Word> input(warp_lanes);
    support::Random(1).fill(input);
    const auto placement = [&](Operand operand) {
      return reference::Placement(form, operand, layout_of(form, operand));
    };
    const std::vector<Word> expected = placement(Operand::d).pack(placement(Operand::a).unpack(input));
    Measurement result;
    Sweep sweep;
    const runtime::Kernel* kernel = kernels.data();
    for (const auto& [chains, depth] : loops) {
      Run run{.kernel = *kernel++, .launch = runner.with_input(input)};
      run.launch.iterations = shared_access::check_iterations;
      require_words(runner.output_of(run, expected.size() * chains), expected);
      for (; run.threads <= most_block_threads; run.threads *= 2) {
        const support::Samples cycles = support::scaled(runner.cycles_per_iteration(run), 1.0 / chains / depth);
        if (result.metrics.empty()) result.metrics.push_back(cost(metric::latency, output::unit::cycles, cycles));
        sweep.add(run.threads / warp_lanes, chains,
                  support::rates(1.0 * run.threads * shared_access::word_bytes, cycles));
      }
    }
    sweep.report(result, output::unit::bytes, std::nullopt);
    return result;
  };
  return probe;
}

}  // namespace

void add_shared_probes(Probes& probes, Arch arch) {
  std::vector<shared_access::Access> accesses;
  for (const Form& form : catalogue()) {
    if (!is_matrix_move(form) || !supports(arch, form) || form.packing != Packing::none) continue;
    if (form.family == Family::movmatrix) {
      probes.push_back(transpose_probe(form));
    } else {
      accesses.push_back(shared_access::Access::of(form));
    }
  }
  for (const bool stores : {false, true}) {
    for (const int bytes : {4, 8, 16}) accesses.push_back({.stores = stores, .bytes = bytes});
  }
  for (const shared_access::Access& access : accesses) {
    for (const int ways : {1, 2, 4, 8}) probes.push_back(conflict_probe(access, ways));
  }
}

namespace {

// The probes that hold the bank model to measured cycles.

shared_access::Pattern swizzled(int stride, int swizzle_bytes) {
  return {fmt::format("stride {} swizzle {}", stride, swizzle_bytes),
          [=](int lane) { return hardware_swizzle(swizzle_bytes)(lane * stride); }};
}

/// `sharers` neighbouring lanes read each address.
shared_access::Pattern broadcast(int sharers, int stride) {
  return {sharers == warp_lanes ? "broadcast" : fmt::format("broadcast to {} stride {}", sharers, stride),
          [=](int lane) { return lane / sharers * stride; }};
}

/// Once shared memory is saturated, an instruction's cycles are in proportion to its wavefronts.
Probe bank_probe(const shared_access::Access& access, const shared_access::Pattern& pattern) {
  const int predicted = wavefronts(shared_access::warp_access(access, pattern));
  Probe probe = shared_access::probe_of("banks", access);
  probe.variant = "/pattern=" + pattern.name;
  std::ranges::replace(probe.variant, ' ', '_');
  probe.label += ", " + pattern.name;
  probe.parameters.emplace_back("pattern", pattern.name);
  probe.parameters.emplace_back("predicted", predicted);
  probe.kernels = [access](const Translation*) { return std::vector{access.rate_kernel()}; };
  probe.measure = [access, pattern, predicted](ProbeRunner& runner, Kernels kernels, const Translation*) {
    const shared_access::Pattern free = shared_access::strided(access.width());
    const double free_cycles =
        support::median(shared_access::Session(runner, access, free).interval(kernels[0], most_warps));
    const shared_access::Session session(runner, access, pattern);
    session.check_rate_kernel(kernels[0]);
    return judge_wavefronts(predicted, session.interval(kernels[0], most_warps),
                            free_cycles / wavefronts(shared_access::warp_access(access, free)), runner.device().arch);
  };
  return probe;
}

}  // namespace

Measurement judge_wavefronts(int predicted, const support::Samples& cycles, double free_wavefront_cycles, Arch arch) {
  // Hopper is known to serve a wavefront a clock. Turing takes two, so elsewhere the conflict-free access sets the
  // scale.
  const bool measured_before = arch == h100_arch;
  const double wavefront_cycles = measured_before ? 1 : std::max(1.0, std::round(free_wavefront_cycles));
  const Metric measured = cost(metric::wavefronts, "wavefronts", support::scaled(cycles, 1 / wavefront_cycles));
  const bool agrees = std::abs(measured.median - predicted) < 0.25;
  Measurement result{.metrics = {measured}, .parameters = {{metric::agrees, agrees}}};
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
  const auto add = [&](const shared_access::Access& access, std::initializer_list<shared_access::Pattern> patterns) {
    if (access.form && !supports(arch, *access.form)) return;
    for (const shared_access::Pattern& pattern : patterns) probes.push_back(bank_probe(access, pattern));
  };
  const auto matrix = [](std::string_view text) { return shared_access::Access::of(parse_form(text)); };
  add(matrix("ldmatrix.x4"),
      {shared_access::strided(16), shared_access::strided(32), shared_access::strided(64), shared_access::strided(80),
       shared_access::strided(96), shared_access::strided(128), shared_access::strided(144), swizzled(64, 64),
       swizzled(128, 32), swizzled(128, 64), swizzled(128, 128)});
  add(matrix("ldmatrix.x2.trans"), {shared_access::strided(128), shared_access::strided(144)});
  add(matrix("ldmatrix.x1"), {shared_access::strided(64)});
  add(matrix("stmatrix.x4"),
      {shared_access::strided(64), shared_access::strided(128), shared_access::strided(144), swizzled(128, 128)});
  add({.bytes = 4}, {shared_access::strided(4), shared_access::strided(8), shared_access::strided(12),
                     shared_access::strided(128), shared_access::strided(132), broadcast(32, 0), broadcast(4, 128)});
  add({.bytes = 8}, {shared_access::strided(8), shared_access::strided(16), shared_access::strided(128),
                     shared_access::strided(136), broadcast(2, 128)});
  add({.bytes = 16}, {shared_access::strided(16), shared_access::strided(32), shared_access::strided(128),
                      shared_access::strided(144), swizzled(128, 128), broadcast(32, 0)});
  add({.stores = true, .bytes = 4}, {shared_access::strided(16), shared_access::strided(128)});
  add({.stores = true, .bytes = 8}, {shared_access::strided(32)});
  add({.stores = true, .bytes = 16},
      {shared_access::strided(16), shared_access::strided(64), shared_access::strided(144)});
}

}  // namespace lw::microbench
