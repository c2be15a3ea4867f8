#include <lanewise/validators/layout_check.hpp>

#include <fmt/format.h>
#include <algorithm>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/validators/layout_discovery.hpp>

namespace lw::validators {

std::vector<Form> layout_representatives(std::span<const Form> forms) {
  // The narrowest, one whose registers are no power of two, and the widest.
  const auto is_sampled = [](const Form& form) { return is_one_of(form.shape.n, 8, 24, 256); };
  const bool any_sampled =
      std::ranges::any_of(forms, [&](const Form& f) { return f.family == Family::wgmma && is_sampled(f); });
  std::vector<Form> kept;
  std::vector<std::pair<Family, FormLayouts>> seen;
  for (const Form& form : forms) {
    if (!has_operand(form, Operand::d) || (form.family == Family::wgmma && any_sampled && !is_sampled(form))) continue;
    const std::pair key(form.family, layouts_of(form));
    if (std::ranges::find(seen, key) != seen.end()) continue;
    seen.push_back(key);
    kept.push_back(form);
  }
  return kept;
}

formats::Check blank_layout_check(const Form& form) {
  return {
      .name = "layout of " + spelling(form), .kind = formats::check_kind::layout, .group = formats::check_kind::layout};
}

FormCheck check_layouts(Executor& executor, const reference::Model& model) {
  FormCheck result{blank_layout_check(model.form)};
  formats::Check& check = result.check;
  guarded(result, [&] {
    const formats::LayoutFinding finding = discover_layouts(executor, model);
    check.variants = selector_count(model.form);
    check.elements = finding.elements;
    check.up_to_relabelling = finding.up_to_relabelling;
    check.reason = fmt::format("{}. {}", formats::verdict(finding), fmt::join(finding.anchors, " "));
    if (!finding.differences.empty())
      fail(check, formats::failure_kind::layout, fmt::format("{}", fmt::join(finding.differences, "\n    ")));
  });
  return result;
}

}  // namespace lw::validators
