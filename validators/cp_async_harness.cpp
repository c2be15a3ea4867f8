// cp.async of each size, whole, with a source size, and with ignore-src.
#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <ranges>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/copy_sizes.hpp>
#include <lanewise/reference/copies.hpp>
#include <lanewise/validators/harness.hpp>

namespace lw::validators {
namespace {

using Orders = std::array<CopyOrder, std::size_t{cp_async_groups} * warp_lanes>;
constexpr int source_bytes = 1024;

Setup setup_for(const Form& form, int bytes, CpAsyncMode mode) {
  constexpr std::array<const char*, cp_async_modes> modes{"", " with src-size", " with ignore-src"};
  return {.form = form,
          .label = fmt::format("{} bytes{}", bytes, modes.at(static_cast<std::size_t>(mode))),
          .kernel = {"copy_kernels.cuh", "check_cp_async<" + form_expression(form) + ">"},
          .choice = {.branch = static_cast<int>(mode), .bytes = bytes},
          .input_words = (sizeof(Orders) + source_bytes) / 4,
          .output_words = cp_async_groups * cp_async_part_bytes / 4,
          .output_element_bits = 8,
          .shared_bytes = cp_async_groups * cp_async_part_bytes};
}

class CpAsyncHarness final : public Harness {
 public:
  CpAsyncHarness(const Form& form, int bytes, CpAsyncMode mode)
      : Harness(setup_for(form, bytes, mode)), bytes_(bytes), mode_(mode) {}

  void generate(InputClass /*inputs*/, Random& random, std::span<Word> trial) const override {
    random.fill(trial);
    Orders orders{};
    std::vector<int> places(cp_async_part_bytes / bytes_);
    std::iota(places.begin(), places.end(), 0);
    for (int i = 0; i < std::ssize(orders); ++i) {
      if (i % warp_lanes == 0) random.shuffle<int>(places);
      CopyOrder& order = orders.at(i);
      order.from = random.below(source_bytes / bytes_) * bytes_;
      order.to = i / warp_lanes * cp_async_part_bytes + places[i % warp_lanes] * bytes_;
      order.bytes = bytes_;
      if (mode_ == CpAsyncMode::source_bytes) order.bytes = random.between(0, bytes_);
      if (mode_ == CpAsyncMode::ignore_source && random.one_in(2)) order.bytes = 0;
    }
    std::memcpy(trial.data(), orders.data(), sizeof orders);
  }

  void expect(std::span<const Word> trial, std::span<Word> out) const override {
    Orders orders{};
    std::memcpy(orders.data(), trial.data(), sizeof orders);
    const auto source = bytes_of(trial).subspan(sizeof orders);
    for (const CopyOrder& order : orders) {
      const auto written = reference::cp_async_bytes(source.subspan(order.from, order.bytes));
      std::copy_n(written.begin(), bytes_, &bytes_of(out)[order.to]);
    }
  }

 private:
  int bytes_;
  CpAsyncMode mode_;
};

}  // namespace

Harnesses detail::cp_async_harnesses(const Form& form) {
  Harnesses harnesses;
  for (const int bytes : std::views::reverse(copy_sizes)) {
    for (int mode = 0; mode < cp_async_modes && copies(form, bytes); ++mode) {
      harnesses.push_back(std::make_unique<CpAsyncHarness>(form, bytes, static_cast<CpAsyncMode>(mode)));
    }
  }
  return harnesses;
}

}  // namespace lw::validators
