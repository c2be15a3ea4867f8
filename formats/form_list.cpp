#include <lanewise/formats/form_list.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/ptx_atoms/lookup.hpp>

namespace lw::formats {
namespace {

std::optional<Witness> find_witness(const VerifiedForms& verified, const Form& form, std::optional<Arch> arch) {
  for (auto [entry, end] = verified.equal_range(spelling(form)); entry != end; ++entry) {
    if (!arch || entry->second.arch == *arch) return entry->second;
  }
  return std::nullopt;
}

/// The nearest forms would only mislead someone who asks for a whole family that has none.
void refuse_uncovered_family(std::string_view pattern) {
  for (const std::string_view family : {"tcgen05", "wmma"}) {
    if (pattern.starts_with(family))
      throw BadInput(fmt::format("lanewise has no {} forms; `lanewise list` shows those that it has.", family));
  }
}

}  // namespace

FormList list_forms(const ListQuery& query, const VerifiedForms& verified) {
  refuse_uncovered_family(query.pattern);
  const std::vector<Form> forms = matching_forms(query.pattern, query.arch);
  // A pattern that matches nothing is no form either, so parsing it throws the broken rule and the nearest forms.
  if (forms.empty() && matching_forms(query.pattern).empty() && !is_glob(query.pattern)) {
    parse_form(query.pattern);
  }
  const bool all = query.all || std::ranges::all_of(forms, is_copy_engine);
  FormList list{.arch = query.arch};
  for (const Form& form : forms) {
    if (all || !is_copy_engine(form)) list.forms.push_back({form, find_witness(verified, form, query.arch)});
  }
  list.left_out = static_cast<int>(forms.size() - list.forms.size());
  return list;
}

}  // namespace lw::formats
