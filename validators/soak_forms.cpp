#include <lanewise/validators/soak_forms.hpp>

#include <algorithm>
#include <map>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/emulated.hpp>
#include <lanewise/validators/plan.hpp>

namespace lw::validators {

std::vector<Form> soak_forms(std::string_view pattern, Arch arch) {
  constexpr int wgmma_width = 128;
  std::vector<Form> forms = forms_to_check(pattern, arch, Level::full);
  // An unknown GPU gets only what every later architecture has kept.
  const Arch trusted = reference::is_known(arch) ? arch : Arch{std::min(arch.sm, 80)};
  std::erase_if(forms, [&](const Form& form) {
    return !is_multiply(form) || form.c != form.d || (pattern.empty() && !supports(trusted, form));
  });
  if (forms.empty()) throw BadInput("--soak runs mma and wgmma forms whose C and D have one type; none matches.");
  if (!pattern.empty()) return forms;

  std::map<std::pair<Family, Type>, Form> widest;
  for (const Form& form : forms) {
    // Types below a byte stay out even where they are native, since newer GPUs have dropped them.
    if (reference::is_emulated(form, arch) || bits(form.a) < 8) continue;
    if (is_sparse(form) || form.a != form.b || form.kind != Kind::none || form.shape.n > wgmma_width) continue;
    Form& best = widest.try_emplace({form.family, form.a}, form).first->second;
    if (multiply_adds(form) > multiply_adds(best)) best = form;
  }
  forms.clear();
  for (const auto& [key, form] : widest) forms.push_back(form);
  return forms;
}

}  // namespace lw::validators
