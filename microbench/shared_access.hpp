// Instructions that read or write shared memory, as the probes of its speed and its banks issue them.
#pragma once

#include <fmt/core.h>
#include <algorithm>
#include <functional>

#include <lanewise/fragments/wavefronts.cuh>
#include <lanewise/microbench/probe.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/reference/images.hpp>
#include <lanewise/support/random.hpp>

namespace lw::microbench::shared_access {

inline constexpr int word_bytes = sizeof(Word);
inline constexpr int check_iterations = 3;
inline constexpr const char* header = "shared_kernels.cuh";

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
        form ? fmt::format("Instruction<{}>", form_expression(*form)) : fmt::format("PlainAccess<{}>", bytes);
    const std::string plain = (stores ? "STS" : "LDS") + (bytes == word_bytes ? "" : fmt::format(".{}", 8 * bytes));
    return {
        header, fmt::format("{}<{}>", function, op), most_block_threads, {{form ? opcode_of(*form) : plain, count}}};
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

inline WarpAccess warp_access(const Access& access, const Pattern& pattern) {
  WarpAccess warp{access.form     ? AccessKind::matrix
                  : access.stores ? AccessKind::store
                                  : AccessKind::load,
                  access.width()};
  const int active = warp_lanes * access.bytes / access.width();
  warp.active = static_cast<Word>(reference::low_bits(active));
  for (int lane = 0; lane < warp_lanes; ++lane) warp.address[lane] = pattern.address(lane % active);
  return warp;
}

inline Pattern strided(int stride) {
  return {fmt::format("stride {}", stride), [stride](int lane) { return lane * stride; }};
}

/// An access and a pattern on the GPU, with what the layouts say that they move.
class Session {
 public:
  Session(ProbeRunner& runner, const Access& access, const Pattern& pattern)
      : rig_(&runner),
        access_(access),
        warp_(warp_access(access, pattern)),
        input_(warp_lanes + access_shared_bytes / word_bytes) {
    support::Random(1).fill(input_);
    std::ranges::copy(warp_.address, input_.begin());
    launch_ = runner.with_input(input_);
    launch_.iterations = check_iterations;
  }

  [[nodiscard]] support::Samples latency(const runtime::Kernel& kernel) const {
    const std::vector<Word> expected = loaded(0);
    require_words(rig_->output_of(run(kernel, 1), expected.size()), expected);
    return support::scaled(rig_->cycles_per_iteration(run(kernel, 1)), 1.0 / chase_depth);
  }

  void check_rate_kernel(const runtime::Kernel& kernel) const {
    const std::vector<Word> expected = access_.stores ? stored() : sums();
    require_words(rig_->output_of(run(kernel, 1), expected.size()), expected);
  }

  /// The SM's cycles for each instruction, when this many warps issue them.
  [[nodiscard]] support::Samples interval(const runtime::Kernel& kernel, int warps) const {
    return support::scaled(rig_->cycles_per_iteration(run(kernel, warps)), 1.0 / access_regions / warps);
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

  ProbeRunner* rig_;
  Access access_;
  WarpAccess warp_;
  std::vector<Word> input_;
  ProbeLaunch launch_{};
};

inline Probe probe_of(const char* group, const Access& access) {
  return {.group = group,
          .name = access.form ? spelling(*access.form)
                              : fmt::format("{}.shared.b{}", access.stores ? "st" : "ld", 8 * access.bytes),
          .label = access.label(),
          .parameters = {{"instruction", access.instruction()}, {"bytes", access.bytes}},
          .form = access.form};
}

}  // namespace lw::microbench::shared_access
