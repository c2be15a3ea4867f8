#include <lanewise/microbench/listing.hpp>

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

}  // namespace lw::microbench
