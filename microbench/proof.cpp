#include <lanewise/microbench/proof.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>

namespace lw::microbench {
namespace {

Listing timed_code(Listing kernel) {
  const auto reads_timer = [](const Sass& instruction) {
    return std::ranges::find(instruction.operands, "SR_GLOBALTIMERLO") != instruction.operands.end();
  };
  if (std::ranges::count_if(kernel, reads_timer) != 2) return {};
  const auto start = std::ranges::find_if(kernel, reads_timer);
  return {start, std::find_if(start + 1, kernel.end(), reads_timer)};
}

/// The instructions that a backward branch within `timed` repeats.
std::vector<const Sass*> repeated(Listing kernel, Listing timed) {
  std::vector<const Sass*> executed;
  for (std::size_t i = 0; i < timed.size(); ++i) {
    const bool looped = std::ranges::any_of(timed.subspan(i), [&](const Sass& branch) {
      return branch.target && branch.opcode() == "BRA" && *branch.target > timed.front().address &&
             *branch.target <= timed[i].address;
    });
    if (looped) add_executed(kernel, timed[i], executed);
  }
  return executed;
}

}  // namespace

Proof prove(Listing kernel, std::span<const Claim> claims) {
  const Listing timed = timed_code(kernel);
  if (timed.empty()) return {"the SASS does not have two readings of the timer"};
  const std::vector<const Sass*> loop = repeated(kernel, timed);
  if (loop.empty()) return {"there is no loop between the readings of the timer"};
  if (calls_driver(loop)) {
    return {.refusal = "the compiler builds it as a call into the driver, whose code cannot be read",
            .calls_driver = true};
  }
  if (!count(loop, "LDL").empty() || !count(loop, "STL").empty()) return {"the timed loop spills registers"};
  std::vector<std::string> found;
  for (const Claim& claim : claims) {
    const Counts counts = count(loop, claim.mnemonic);
    const int number = total(counts);
    if (number < claim.count || (number > claim.count && !claim.or_more)) {
      return {fmt::format("the timed loop holds {} {} where the probe names {}: the compiler {} them", number,
                          claim.mnemonic, claim.count,
                          number < claim.count ? "hoisted, merged or dropped" : "repeated")};
    }
    if (claim.or_more) continue;
    for (const auto& entry : counts) found.push_back(entry.first);
  }
  return {.sass = fmt::format("{}", fmt::join(found, " + "))};
}

}  // namespace lw::microbench
