#include <lanewise/validators/plan.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <set>

#include <lanewise/ptx_atoms/lookup.hpp>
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

/// Outputs to compare in one run. Each wgmma type has many widths, which together reach what one mma form gets.
std::size_t elements_wanted(const Form& form, Level level, bool first_variant) {
  if (level == Level::quick) return first_variant && form.family == Family::mma ? 8192 : 2048;
  if (!first_variant) return std::size_t{1} << 14;
  return std::size_t{1} << (form.family == Family::wgmma ? 16 : 20);
}

/// Later variants only route or negate the same data, so they skip the classes that probe rounding.
bool suits_later_variants(InputClass inputs) {
  return is_one_of(inputs, InputClass::small_integers, InputClass::signed_zeros, InputClass::random_bits);
}

}  // namespace

const char* name(Level level) { return level == Level::quick ? "quick" : "full"; }

std::vector<Form> forms_matching(std::string_view pattern) {
  std::vector<Form> forms;
  for (Form form : matching_forms(pattern)) {
    forms.push_back(form);
    if (form.a != Type::f64 || form.rounding != Rounding::unspecified) continue;
    for (const Rounding rounding : {Rounding::rz, Rounding::rm, Rounding::rp}) {
      form.rounding = rounding;
      forms.push_back(form);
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
  if (reference::is_known(arch)) std::erase_if(forms, [&](const Form& form) { return !supports(arch, form); });
  if (forms.empty()) detail::refuse_on_gpu(first, arch);
  return level == Level::quick ? thinned(forms) : forms;
}

std::vector<Run> runs_for(const Harnesses& harnesses, Level level) {
  constexpr int most_copy_trials = 64;
  std::vector<Run> runs;
  for (int variant = 0; variant < std::ssize(harnesses); ++variant) {
    const Setup& setup = harnesses[variant]->setup();
    const auto enough = ceil_div(elements_wanted(setup.form, level, variant == 0), setup.output_elements());
    const bool by_elements = is_multiply(setup.form) || (is_matrix_move(setup.form) && level == Level::full);
    const int trials = by_elements ? static_cast<int>(enough) : most_copy_trials / (level == Level::quick ? 8 : 1);
    for (const InputClass inputs : input_classes(setup.form)) {
      if (variant == 0 || suits_later_variants(inputs)) runs.push_back({variant, inputs, trials});
    }
  }
  return runs;
}

}  // namespace lw::validators
