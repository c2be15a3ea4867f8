// The GEMM on many random problems, each verified as `GemmVerifier` does.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include <lanewise/runtime/children.hpp>

namespace lw::validators {

struct GemmFuzz {
  int count = 2000;
  std::uint64_t seed = 1;
  std::optional<int> only;  ///< One problem's number, from 0.
  int gpu = 0;
  std::chrono::milliseconds time_limit = std::chrono::seconds(30);  ///< For one problem, after which it counts as hung.
  std::function<void(std::size_t done, std::size_t total, std::string_view what)> progress = [](auto, auto, auto) {};
};

/// The result that `gemm --fuzz --json` prints. It works in child processes, so see `run_children` for what that asks
/// of the caller. A kernel that faults or hangs fails that problem and skips its others, and the rest go on.
formats::Json fuzz_gemm(const GemmFuzz& fuzz);

namespace detail {

/// The campaign's bookkeeping, apart from the GPU. `prepare` sends the "machine" and the "cases". `run` sends "started"
/// for each index that it is given, and then a "status" or a "fault".
formats::Json run_campaign(const GemmFuzz& fuzz, const runtime::ChildWork& prepare,
                           const std::function<void(const std::vector<int>&, const runtime::Send&)>& run);

}  // namespace detail
}  // namespace lw::validators
