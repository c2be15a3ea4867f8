#include <lanewise/microbench/form_sass.hpp>
#include <algorithm>
#include <lanewise/microbench/translation.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::microbench {

void add_sass(formats::FormList& list) {
  if (!list.arch) throw BadInput("machine code belongs to one target; add --arch, such as --arch sm_90a.");
  std::vector<Form> forms(list.forms.size());
  std::ranges::transform(list.forms, forms.begin(), &formats::ListedForm::form);
  const auto translations = translate(forms, *list.arch);
  for (std::size_t i = 0; i < forms.size(); ++i) {
    const std::optional<Translation>& found = translations[i];
    list.forms[i].implementation = implementation_name(found);
    if (found) list.forms[i].sass = found->sass;
  }
}

}  // namespace lw::microbench
