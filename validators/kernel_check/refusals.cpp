#include <lanewise/formats/findings.hpp>
#include <lanewise/validators/kernel_check/refusals.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/ptx_atoms/copy_sizes.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/validators/kernel_check/findings.hpp>

namespace lw::validators::kernel_check {
namespace {

/// Adds the rule and the way out, where the catalogue knows more than ptxas says.
std::string advice_on(const emulator::Instruction& in, Arch arch) {
  const ParsedForm parsed =
      try_parse(in.text.data(), static_cast<int>(std::min<std::size_t>(in.text.size(), Text::capacity)));
  if (parsed.form.family == Family::cp_async && parsed.broken == Rule::none && in.args.size() > 2) {
    const auto error = copy_size_error(parsed.form, static_cast<int>(in.args[2].value));
    return error ? " " + *error : "";
  }
  if (!in.text.starts_with("mma") && !in.text.starts_with("wgmma.mma") && in.text.find("matrix") == std::string::npos)
    return {};
  try {
    require_support(parse_form(in.text), arch);
  } catch (const BadInput& error) {
    return std::string("\n") + error.what();
  }
  return {};
}

}  // namespace

std::vector<formats::Finding> refusals_in(const Build& built, const emulator::Program& program,
                                          const std::string& file) {
  std::vector<formats::Finding> findings;
  for (const runtime::PtxasError& refusal : built.refusals) {
    formats::Finding finding{
        .kind = formats::FindingKind::illegal_form,
        .file = file,
        .line = built.source_file.empty() ? refusal.ptx_line : 0,
        .message = fmt::format("ptxas refuses this for {}: {}.", target_name(built.arch), refusal.message)};
    const emulator::Instruction* culprit = nullptr;
    for (const emulator::Instruction& in : program.code) {
      const int distance = refusal.ptx_line - in.ptx_line;
      if (distance == 0 ||
          (distance > 0 && distance < 8 && (culprit == nullptr || culprit->ptx_line != refusal.ptx_line)))
        culprit = &in;
    }
    if (culprit != nullptr) {
      locate(finding, program.locations[culprit->location]);
      finding.message += advice_on(*culprit, built.arch);
    }
    if (std::ranges::find(findings, finding.line, &formats::Finding::line) == findings.end())
      findings.push_back(finding);
  }
  return findings;
}

}  // namespace lw::validators::kernel_check
