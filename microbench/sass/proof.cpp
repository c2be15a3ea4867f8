#include <lanewise/microbench/sass/proof.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>

namespace lw::microbench {
namespace {

/// Under "@!PT" an instruction never runs. ptxas pads with such.
bool is_dead(const Sass& instruction) { return is_one_of<std::string_view>(instruction.predicate, "@!PT", "@!UPT"); }

}  // namespace

std::string opcode_of(const Form& form) {
  switch (form.family) {
    case Family::ldmatrix:
      return "LDSM";
    case Family::stmatrix:
      return "STSM";
    case Family::movmatrix:
      return "MOVM";
    case Family::cp_async:
      return "LDGSTS";
    case Family::bulk_copy:
      if (form.tensor_rank == 0) return "UBLKCP";
      return form.direction == Direction::load ? "UTMALDG" : "UTMASTG";
    case Family::mbarrier:
      return "SYNCS";
    case Family::mma:
    case Family::wgmma:
      break;
  }
  return any_multiply;
}

bool matches(const Sass& instruction, std::string_view mnemonic) {
  if (mnemonic == any_multiply) return instruction.is_multiply();
  std::string spelled = instruction.mnemonic + '.';
  // Volta and Turing put a .U before the width, as in LDS.U.128.
  if (spelled.starts_with("LDS.U.")) spelled.erase(spelled.find(".U"), 2);
  return spelled.starts_with(std::string(mnemonic) + '.');
}

void add_executed(Listing kernel, const Sass& instruction, std::vector<const Sass*>& executed, int depth) {
  if (is_dead(instruction)) return;
  executed.push_back(&instruction);
  if (instruction.opcode() != "CALL" || !instruction.target || depth > 4) return;
  const auto first = std::ranges::find(kernel, *instruction.target, &Sass::address);
  const auto last =
      std::find_if(first, kernel.end(), [](const Sass& next) { return is_one_of(next.opcode(), "RET", "EXIT"); });
  if (last == kernel.end() || last->opcode() != "RET") return;  // A call also serves as a far branch.
  for (const Sass& inner : Listing(first, last)) add_executed(kernel, inner, executed, depth + 1);
}

bool calls_driver(const std::vector<const Sass*>& executed) {
  return std::ranges::any_of(executed, [](const Sass* call) { return matches(*call, "CALL.ABS") && !call->target; });
}

Counts count(const std::vector<const Sass*>& executed, std::string_view mnemonic) {
  Counts counts;
  for (const Sass* instruction : executed) {
    if (matches(*instruction, mnemonic)) ++counts[instruction->mnemonic];
  }
  return counts;
}

int total(const Counts& counts) {
  int sum = 0;
  for (const auto& [mnemonic, number] : counts) sum += number;
  return sum;
}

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
