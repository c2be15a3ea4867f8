#include <lanewise/microbench/proof.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <map>

#include <lanewise/microbench/kernel_set.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::microbench {
namespace {

using Sass = runtime::Instruction;
using Counts = std::map<std::string, int>;

bool matches(const Sass& instruction, std::string_view mnemonic) {
  if (mnemonic == "MMA") return instruction.opcode().ends_with(mnemonic);
  return instruction.mnemonic == mnemonic || instruction.mnemonic.starts_with(std::string(mnemonic) + '.');
}

/// Under "@!PT" an instruction never runs. ptxas pads with such.
bool is_dead(const Sass& instruction) { return is_one_of<std::string_view>(instruction.predicate, "@!PT", "@!UPT"); }

/// Counts an instruction, and what it calls: ptxas keeps some emulations in subroutines.
void add(Listing kernel, const Sass& instruction, std::vector<const Sass*>& executed, int depth = 0) {
  if (is_dead(instruction)) return;
  executed.push_back(&instruction);
  if (instruction.opcode() != "CALL" || !instruction.target || depth > 4) return;
  const auto first = std::ranges::find(kernel, *instruction.target, &Sass::address);
  const auto last =
      std::find_if(first, kernel.end(), [](const Sass& next) { return is_one_of(next.opcode(), "RET", "EXIT"); });
  if (last == kernel.end() || last->opcode() != "RET") return;  // A call also serves as a far branch.
  for (const Sass& inner : Listing(first, last)) add(kernel, inner, executed, depth + 1);
}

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
    if (looped) add(kernel, timed[i], executed);
  }
  return executed;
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

/// What a lone kernel does to fetch its inputs, deliver its outputs and end.
bool is_scaffolding(const Sass& instruction) {
  return is_one_of(instruction.opcode(), "LDG", "STG", "LD", "ST", "LDC", "ULDC", "LDCU", "MOV", "UMOV", "CS2R", "S2R",
                   "R2UR", "NOP", "EXIT", "BRA", "WARPSYNC") ||
         matches(instruction, "IMAD.MOV") || matches(instruction, "IMAD.U32") || matches(instruction, "HFMA2.MMA");
}

/// The opcodes that do a family's work.
std::vector<std::string_view> own_opcodes(Family family) {
  switch (family) {
    case Family::ldmatrix:
      return {"LDSM"};
    case Family::stmatrix:
      return {"STSM"};
    case Family::movmatrix:
      return {"MOVM"};
    case Family::cp_async:
      return {"LDGSTS"};
    case Family::bulk_copy:
      return {"UBLKCP", "UTMALDG", "UTMASTG"};
    case Family::mbarrier:
      return {"SYNCS", "ATOMS", "STS"};
    default:
      return {"MMA"};
  }
}

}  // namespace

Proof prove(Listing kernel, std::span<const Claim> claims) {
  const Listing timed = timed_code(kernel);
  if (timed.empty()) return {"the SASS does not have two readings of the timer"};
  const std::vector<const Sass*> loop = repeated(kernel, timed);
  if (loop.empty()) return {"there is no loop between the readings of the timer"};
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

Translation translation_of(const Form& form, Listing lone) {
  std::vector<const Sass*> work;
  for (const Sass& instruction : lone) {
    add(lone, instruction, work);
    if (instruction.opcode() == "EXIT" && instruction.predicate.empty()) break;
  }
  std::erase_if(work, [](const Sass* instruction) { return is_scaffolding(*instruction); });
  Counts own;
  for (const std::string_view opcode : own_opcodes(form.family)) own.merge(count(work, opcode));
  const int others = static_cast<int>(work.size()) - total(own);

  // Only mma is ever built from other instructions around one of its own. Volta's m8n8k4 is native in several steps.
  const bool stepped = !own.empty() && own.begin()->first.find(".STEP") != std::string::npos;
  Translation translation{.native =
                              form.family == Family::mma ? others == 0 && (total(own) == 1 || stepped) : !own.empty()};
  std::vector<std::string> parts;
  for (const auto& [mnemonic, number] : own) {
    parts.push_back(number == 1 ? mnemonic : fmt::format("{} {}", number, mnemonic));
  }
  if (!own.empty()) translation.claims.push_back({std::string(own_opcodes(form.family).front()), total(own)});
  if (!translation.native) {
    // Integer instructions merge with those that tie the inputs to the loop, so they cannot be counted on.
    for (const char* opcode : {"FFMA", "HFMA2", "FADD", "F2FP", "SHFL"}) {
      if (const int number = total(count(work, opcode))) translation.claims.push_back({opcode, number, true});
    }
    parts.push_back(own.empty() ? fmt::format("{} ordinary instructions", others) : fmt::format("{} others", others));
    if (others == 0) parts.pop_back();
  }
  translation.sass = fmt::format("{}", fmt::join(parts, " + "));
  return translation;
}

std::vector<std::optional<Translation>> translate(std::span<const Form> forms, Arch target) {
  runtime::require_disassembler();
  std::vector<ProbeKernel> kernels;
  for (const Form& form : forms) {
    kernels.push_back({.header = "lone_kernel.cuh", .call = fmt::format("lone<{}>", form_text(form))});
  }
  std::vector<std::optional<Translation>> translations(forms.size());
  build_kernels(kernels, target, [&](std::size_t i, const BuiltKernel& /*kernel*/, Listing listing) {
    if (!listing.empty()) translations[i] = translation_of(forms[i], listing);
  });
  return translations;
}

void add_sass(render::FormList& list) {
  if (!list.arch) throw BadInput("machine code belongs to one target; add --arch, such as --arch sm_90a.");
  std::vector<Form> forms(list.forms.size());
  std::ranges::transform(list.forms, forms.begin(), &render::ListedForm::form);
  const auto translations = translate(forms, *list.arch);
  for (std::size_t i = 0; i < forms.size(); ++i) {
    const std::optional<Translation>& found = translations[i];
    list.forms[i].implementation = !found ? "unknown" : found->native ? "native" : "emulated";
    if (found) list.forms[i].sass = found->sass;
  }
}

}  // namespace lw::microbench
