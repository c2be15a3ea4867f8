// The probes of shared memory: latency and rate by degree of conflict.
#include <fmt/core.h>

#include <lanewise/formats/metric_names.hpp>
#include <lanewise/formats/units.hpp>
#include <lanewise/microbench/peaks.hpp>
#include <lanewise/microbench/shared_access.hpp>

namespace lw::microbench {
namespace {

using namespace shared_access;

/// Lanes that lie `ways` times too far apart conflict that many ways in every phase.
Pattern conflicted(const Access& access, int ways) { return strided(access.width() * ways); }

Probe conflict_probe(const Access& access, int ways) {
  Probe probe = probe_of("shared", access);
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
  probe.measure = [access, ways](Rig& rig, Kernels kernels, const Translation*) {
    const Session session(rig, access, conflicted(access, ways));
    Measurement result;
    if (!access.stores)
      result.metrics.push_back(cost(formats::metric::latency, formats::unit::cycles, session.latency(kernels[1])));
    session.check_rate_kernel(kernels[0]);
    Sweep sweep;
    for (int warps = 1; warps <= most_warps; warps *= 2) {
      sweep.add(warps, access_regions, rates(1.0 * warp_lanes * access.bytes, session.interval(kernels[0], warps)));
    }
    sweep.report(result, formats::unit::bytes, shared_peak(rig.device().arch));
    return result;
  };
  return probe;
}

/// Depths and iterations are odd, so the answer is one transposition.
Probe transpose_probe(const Form& form) {
  static constexpr std::pair<int, int> loops[] = {{1, 31}, {8, 3}};
  const Access access = Access::of(form);
  Probe probe = probe_of("shared", access);
  probe.label = name(form.family);
  probe.parameters.emplace_back("trans", true);
  probe.parameters.emplace_back("ways", 1);
  probe.kernels = [form](const Translation*) {
    std::vector<ProbeKernel> kernels;
    for (const auto& [chains, depth] : loops) {
      const std::string call =
          fmt::format("time_transposes<Instruction<{}>, {}, {}>", form_expression(form), chains, depth);
      kernels.push_back({header, call, most_block_threads, {{opcode_of(form), chains * depth}}});
    }
    return kernels;
  };
  probe.measure = [form](Rig& rig, Kernels kernels, const Translation*) {
    std::vector<Word> input(warp_lanes);
    validators::Random(1).fill(input);
    const auto placement = [&](Operand operand) {
      return reference::Placement(form, operand, layout_of(form, operand));
    };
    const std::vector<Word> expected = placement(Operand::d).pack(placement(Operand::a).unpack(input));
    Measurement result;
    Sweep sweep;
    const runtime::Kernel* kernel = kernels.data();
    for (const auto& [chains, depth] : loops) {
      Run run{.kernel = *kernel++, .launch = rig.with_input(input)};
      run.launch.iterations = check_iterations;
      require_words(rig.output_of(run, expected.size() * chains), expected);
      for (; run.threads <= most_block_threads; run.threads *= 2) {
        const Samples cycles = scaled(rig.cycles_per_iteration(run), 1.0 / chains / depth);
        if (result.metrics.empty())
          result.metrics.push_back(cost(formats::metric::latency, formats::unit::cycles, cycles));
        sweep.add(run.threads / warp_lanes, chains, rates(1.0 * run.threads * word_bytes, cycles));
      }
    }
    sweep.report(result, formats::unit::bytes, std::nullopt);
    return result;
  };
  return probe;
}

}  // namespace

void add_shared_probes(Probes& probes, Arch arch) {
  std::vector<Access> accesses;
  for (const Form& form : catalogue()) {
    if (!is_matrix_move(form) || !supports(arch, form) || form.packing != Packing::none) continue;
    if (form.family == Family::movmatrix) {
      probes.push_back(transpose_probe(form));
    } else {
      accesses.push_back(Access::of(form));
    }
  }
  for (const bool stores : {false, true}) {
    for (const int bytes : {4, 8, 16}) accesses.push_back({.stores = stores, .bytes = bytes});
  }
  for (const Access& access : accesses) {
    for (const int ways : {1, 2, 4, 8}) probes.push_back(conflict_probe(access, ways));
  }
}

}  // namespace lw::microbench
