#include <lanewise/validators/form_choice.hpp>

#include <fmt/core.h>

#include <set>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/rows.hpp>
#include <lanewise/validators/unsupported.hpp>

namespace lw::validators {
namespace {

std::vector<Form> thinned(const std::vector<Form>& forms) {
  const auto same_but_width = [](Form x, const Form& y) {
    x.shape.n = y.shape.n;
    return x == y;
  };
  std::vector<Form> kept;
  std::set<std::pair<int, int>> accumulator_layouts;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    const Form& form = forms[i];
    const bool between_others =
        i > 0 && i + 1 < forms.size() && same_but_width(forms[i - 1], form) && same_but_width(forms[i + 1], form);
    if (form.family != Family::wgmma || accumulator_layouts.emplace(form.shape.n, bits(form.d)).second ||
        !between_others) {
      kept.push_back(form);
    }
  }
  return kept;
}

}  // namespace

std::vector<Form> forms_matching(std::string_view pattern) {
  std::vector<Form> forms;
  for (Form form : matching_forms(pattern)) {
    forms.push_back(form);
    if (!is_multiply(form) || form.rounding != Rounding::unspecified) continue;
    for (const Rounding rounding : {Rounding::rz, Rounding::rm, Rounding::rp}) {
      form.rounding = rounding;
      if (is_legal(form)) forms.push_back(form);
    }
  }
  if (forms.empty() && is_glob(pattern)) {
    throw BadInput(
        fmt::format("no form matches '{}'. A glob must match the whole form, as '*m16n8k16*' does.", pattern));
  }
  // Nothing matched, so the pattern is no legal form either, and this throws what is wrong with it.
  if (forms.empty()) forms.push_back(parse_form(pattern));
  return forms;
}

std::vector<Form> forms_to_check(std::string_view pattern, Arch arch, Level level) {
  std::vector<Form> forms = forms_matching(pattern);
  const Form first = forms.front();
  std::erase_if(forms, [&](const Form& form) { return !detail::worth_offering(arch, form); });
  if (forms.empty()) detail::refuse_on_gpu(first, arch);
  return level == Level::quick ? thinned(forms) : forms;
}

}  // namespace lw::validators
