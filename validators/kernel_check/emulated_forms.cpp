#include <lanewise/validators/kernel_check/emulated_forms.hpp>

#include <fmt/core.h>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/reference/emulated.hpp>

namespace lw::validators::kernel_check {
std::vector<Verdict> emulated_forms(const emulator::Program& program, const emulator::Run& run) {
  std::vector<Verdict> verdicts;
  for (const auto& [site, form] : run.multiplies) {
    if (!reference::is_emulated(form, run.arch)) continue;
    verdicts.push_back(
        {{.kind = formats::FindingKind::emulated_form,
          .site = site,
          .message =
              fmt::format("{} has no instruction for {}, so ptxas builds it from others, and it is slower. Prefer {}.",
                          arch_name(run.arch), program.code[site].text, reference::native_alternative(form))}});
  }
  return verdicts;
}

}  // namespace lw::validators::kernel_check
