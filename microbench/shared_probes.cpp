// The probes of shared memory: latency and rate by degree of conflict, and the bank model against measured cycles.
#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include <lanewise/fragments/banks.cuh>
#include <lanewise/microbench/probe.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/images.hpp>
#include <lanewise/validators/random.hpp>

namespace lw::microbench {
namespace {

constexpr int word_bytes = sizeof(Word);
constexpr int most_threads = most_warps * warp_lanes;
constexpr int check_iterations = 3;
constexpr const char* header = "shared_kernels.cuh";

/// An instruction that reads or writes shared memory.
struct Access {
  std::optional<Form> form;  ///< Empty for a plain access.
  bool stores = false;
  int bytes = 0;  ///< In each lane's registers.

  static Access of(const Form& form) {
    return {form, form.family == Family::stmatrix, registers(form, Operand::d) * word_bytes};
  }

  [[nodiscard]] std::string instruction() const { return form ? name(form->family) : stores ? "store" : "load"; }
  [[nodiscard]] std::string label() const {
    if (!form) return fmt::format("{}-byte {}", bytes, instruction());
    const std::string elements = form->d == Type::b16 ? "" : fmt::format(" {}", name(form->d));
    return fmt::format("{} x{}{}{}", instruction(), form->count, form->trans ? ".trans" : "", elements);
  }
  /// The bytes at each address.
  [[nodiscard]] int width() const { return form ? chunk_bytes : bytes; }

  [[nodiscard]] ProbeKernel kernel(std::string_view function, int count) const {
    const std::string op =
        form ? fmt::format("Instruction<{}>", form_text(*form)) : fmt::format("PlainAccess<{}>", bytes);
    std::string mnemonic = stores ? "STS" : "LDS";
    mnemonic += form ? "M" : bytes == word_bytes ? "" : fmt::format(".{}", 8 * bytes);
    return {header, fmt::format("{}<{}>", function, op), most_threads, {{mnemonic, count}}};
  }
  [[nodiscard]] ProbeKernel rate_kernel() const {
    return kernel(stores ? "time_stores" : "time_loads", access_regions);
  }
};

/// Where each lane points.
struct Pattern {
  std::string name;
  std::function<int(int lane)> address;
};

WarpAccess warp_access(const Access& access, const Pattern& pattern) {
  WarpAccess warp{access.form     ? AccessKind::matrix
                  : access.stores ? AccessKind::store
                                  : AccessKind::load,
                  access.width()};
  const int active = warp_lanes * access.bytes / access.width();
  warp.active = static_cast<Word>(reference::low_bits(active));
  for (int lane = 0; lane < warp_lanes; ++lane) warp.address[lane] = pattern.address(lane % active);
  return warp;
}

Pattern strided(int stride) {
  return {fmt::format("stride {}", stride), [stride](int lane) { return lane * stride; }};
}

/// Lanes that lie `ways` times too far apart conflict that many ways in every phase.
Pattern conflicted(const Access& access, int ways) { return strided(access.width() * ways); }

Pattern swizzled(int stride, int swizzle_bytes) {
  return {fmt::format("stride {} swizzle {}", stride, swizzle_bytes),
          [=](int lane) { return hardware_swizzle(swizzle_bytes)(lane * stride); }};
}

/// `sharers` neighbouring lanes read each address.
Pattern broadcast(int sharers, int stride) {
  return {sharers == warp_lanes ? "broadcast" : fmt::format("broadcast to {} stride {}", sharers, stride),
          [=](int lane) { return lane / sharers * stride; }};
}

/// An access and a pattern on the GPU, with what the layouts say that they move.
class Session {
 public:
  Session(Rig& rig, const Access& access, const Pattern& pattern)
      : rig_(&rig),
        access_(access),
        warp_(warp_access(access, pattern)),
        input_(warp_lanes + access_shared_bytes / word_bytes) {
    validators::Random(1).fill(input_);
    std::ranges::copy(warp_.address, input_.begin());
    launch_ = rig.with_input(input_);
    launch_.iterations = check_iterations;
  }

  [[nodiscard]] Samples latency(const runtime::Kernel& kernel) const {
    const std::vector<Word> expected = loaded(0);
    require_words(rig_->output_of(run(kernel, 1), expected.size()), expected);
    return scaled(rig_->cycles_per_iteration(run(kernel, 1)), 1.0 / chase_depth);
  }

  void check_rate_kernel(const runtime::Kernel& kernel) const {
    const std::vector<Word> expected = access_.stores ? stored() : sums();
    require_words(rig_->output_of(run(kernel, 1), expected.size()), expected);
  }

  /// The SM's cycles for each instruction, when this many warps issue them.
  [[nodiscard]] Samples interval(const runtime::Kernel& kernel, int warps) const {
    return scaled(rig_->cycles_per_iteration(run(kernel, warps)), 1.0 / access_regions / warps);
  }

 private:
  [[nodiscard]] Run run(const runtime::Kernel& kernel, int warps) const {
    return {.kernel = kernel, .threads = warps * warp_lanes, .shared_bytes = access_shared_bytes, .launch = launch_};
  }

  /// For each byte of the warp's registers, its place in a region.
  [[nodiscard]] std::vector<int> places() const {
    std::vector<int> places(std::size_t{warp_lanes} * access_.bytes);
    std::optional<reference::Placement> placement;
    if (access_.form) placement.emplace(*access_.form, Operand::d, layout_of(*access_.form, Operand::d));
    const int element_bytes = access_.form ? bits(access_.form->d) / 8 : 1;
    for (int i = 0; i < std::ssize(places); ++i) {
      const int in_registers =
          placement ? static_cast<int>(placement->bit_address(i / element_bytes)) / 8 + i % element_bytes : i;
      places[in_registers] = warp_.address[i / access_.width()] + i % access_.width();
    }
    return places;
  }

  [[nodiscard]] std::span<const std::byte> data() const { return std::as_bytes(std::span(input_).subspan(warp_lanes)); }

  [[nodiscard]] std::vector<Word> loaded(int region) const {
    const std::vector<int> from = places();
    std::vector<Word> image(from.size() / word_bytes);
    std::ranges::transform(from, std::as_writable_bytes(std::span(image)).begin(),
                           [&](int place) { return data()[region * access_region_bytes + place]; });
    return image;
  }

  [[nodiscard]] std::vector<Word> sums() const {
    std::vector<Word> sums(warp_lanes);
    for (int region = 0; region < access_regions; ++region) {
      const std::vector<Word> image = loaded(region);
      for (std::size_t i = 0; i < image.size(); ++i)
        sums[i * word_bytes / access_.bytes] += check_iterations * image[i];
    }
    return sums;
  }

  [[nodiscard]] std::vector<Word> stored() const {
    std::vector<Word> memory(access_shared_bytes / word_bytes, validators::poison_word);
    const std::vector<int> to = places();
    for (int region = 0; region < access_regions; ++region) {
      for (std::size_t i = 0; i < to.size(); ++i) {
        std::as_writable_bytes(std::span(memory))[region * access_region_bytes + to[i]] = data()[i];
      }
    }
    return memory;
  }

  Rig* rig_;
  Access access_;
  WarpAccess warp_;
  std::vector<Word> input_;
  ProbeLaunch launch_{};
};

Probe probe_of(const char* group, const Access& access) {
  return {.group = group,
          .name = access.form ? spelling(*access.form)
                              : fmt::format("{}.shared.b{}", access.stores ? "st" : "ld", 8 * access.bytes),
          .label = access.label(),
          .parameters = {{"instruction", access.instruction()}, {"bytes", access.bytes}},
          .form = access.form};
}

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
    if (!access.stores) result.metrics.push_back(cost("latency", "cycles", session.latency(kernels[1])));
    session.check_rate_kernel(kernels[0]);
    Sweep sweep;
    for (int warps = 1; warps <= most_warps; warps *= 2) {
      sweep.add(warps, access_regions, rates(1.0 * warp_lanes * access.bytes, session.interval(kernels[0], warps)));
    }
    sweep.report(result, "bytes/clock/SM", wavefront_bytes);
    return result;
  };
  return probe;
}

/// Shared memory serves one wavefront a clock, so once it is saturated an instruction's cycles are its wavefronts.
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
    const Session session(rig, access, pattern);
    session.check_rate_kernel(kernels[0]);
    const Metric measured = cost("wavefronts", "wavefronts", session.interval(kernels[0], most_warps));
    const bool agrees = std::abs(measured.median - predicted) < 0.25;
    Measurement result{.metrics = {measured}, .parameters = {{"agrees", agrees}}};
    if (!agrees) {
      result.failure = fmt::format("the bank model predicts {} wavefronts, and an instruction took {:.2f} cycles",
                                   predicted, measured.median);
    }
    return result;
  };
  return probe;
}

/// Depths and iterations are odd, so the answer is one transposition.
Probe transpose_probe(const Form& form) {
  static constexpr std::pair<int, int> loops[] = {{1, 31}, {8, 3}};
  const Access access = Access::of(form);
  Probe probe = probe_of("shared", access);
  probe.label = "movmatrix";
  probe.parameters.emplace_back("trans", true);
  probe.parameters.emplace_back("ways", 1);
  probe.kernels = [form](const Translation*) {
    std::vector<ProbeKernel> kernels;
    for (const auto& [chains, depth] : loops) {
      const std::string call = fmt::format("time_transposes<Instruction<{}>, {}, {}>", form_text(form), chains, depth);
      kernels.push_back({header, call, most_threads, {{"MOVM", chains * depth}}});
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
      for (; run.threads <= most_threads; run.threads *= 2) {
        const Samples cycles = scaled(rig.cycles_per_iteration(run), 1.0 / chains / depth);
        if (result.metrics.empty()) result.metrics.push_back(cost("latency", "cycles", cycles));
        sweep.add(run.threads / warp_lanes, chains, rates(1.0 * run.threads * word_bytes, cycles));
      }
    }
    sweep.report(result, "bytes/clock/SM", std::nullopt);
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
