#include <lanewise/microbench/translation.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <lanewise/microbench/kernel_set.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::microbench {
namespace {

/// ptxas may load a constant through the half-precision pipe, as -0 x 0 plus that constant.
bool is_constant_move(const Sass& instruction) {
  const std::vector<std::string>& operands = instruction.operands;
  return instruction.opcode() == "HFMA2" && operands.size() > 2 && operands[1] == "-RZ" && operands[2] == "RZ";
}

/// What a lone kernel does to fetch its inputs, deliver its outputs and end.
bool is_scaffolding(const Sass& instruction) {
  return is_one_of(instruction.opcode(), "LDG", "STG", "LD", "ST", "LDC", "ULDC", "LDCU", "MOV", "UMOV", "CS2R", "S2R",
                   "R2UR", "NOP", "EXIT", "BRA", "WARPSYNC") ||
         matches(instruction, "IMAD.MOV") || matches(instruction, "IMAD.U32") || matches(instruction, "HFMA2.MMA") ||
         is_constant_move(instruction);
}

}  // namespace

const char* implementation_name(const std::optional<Translation>& translation) {
  if (!translation) return "unknown";
  return translation->native ? "native" : "emulated";
}

Translation translation_of(const Form& form, Listing lone) {
  std::vector<const Sass*> work;
  for (const Sass& instruction : lone) {
    add_executed(lone, instruction, work);
    if (instruction.opcode() == "EXIT" && instruction.predicate.empty()) break;
  }
  std::erase_if(work, [](const Sass* instruction) { return is_scaffolding(*instruction); });
  Counts own = count(work, opcode_of(form));
  if (form.family == Family::mbarrier) {  // Before sm_90, ordinary accesses of shared memory do a barrier's work.
    for (const char* opcode : {"ATOMS", "STS"}) own.merge(count(work, opcode));
  }
  const int others = static_cast<int>(work.size()) - total(own);

  // Only mma is ever built from other instructions around one of its own. Volta's m8n8k4 is native in several steps.
  const bool stepped = !own.empty() && own.begin()->first.find(".STEP") != std::string::npos;
  Translation translation{.native = form.family == Family::mma ? others == 0 && (total(own) == 1 || stepped)
                                                               : !own.empty() && !calls_driver(work)};
  std::vector<std::string> parts;
  for (const auto& [mnemonic, number] : own) {
    parts.push_back(number == 1 ? mnemonic : fmt::format("{} {}", number, mnemonic));
  }
  if (!own.empty()) translation.claims.push_back({opcode_of(form), total(own)});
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
    kernels.push_back({.header = "lone_kernel.cuh", .call = fmt::format("lone<{}>", form_expression(form))});
  }
  std::vector<std::optional<Translation>> translations(forms.size());
  build_kernels(kernels, target, [&](std::size_t i, const BuiltKernel& /*kernel*/, Listing listing) {
    if (!listing.empty()) translations[i] = translation_of(forms[i], listing);
  });
  return translations;
}

}  // namespace lw::microbench
