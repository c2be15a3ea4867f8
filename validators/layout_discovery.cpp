#include <lanewise/validators/layout_discovery.hpp>

#include <fmt/format.h>
#include <algorithm>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/validators/issues.hpp>
#include <lanewise/validators/layout_probes.hpp>
#include <lanewise/validators/places.hpp>
#include <lanewise/validators/trials.hpp>
#include <lanewise/validators/unsupported.hpp>

namespace lw::validators {
namespace {

using formats::LayoutFinding;

/// `first`, and then the other selectors.
std::vector<Immediates> selections(const Form& form, const Immediates& first) {
  std::vector<Immediates> all{first};
  for (const Branch& branch : standard_branches(form)) {
    Immediates next = branch.immediates;
    next.negate_a = next.negate_b = false;
    if (std::ranges::count(all, next) == 0) all.push_back(next);
  }
  return all;
}

/// The probes visit only some places of A and B. Exact random data holds the rest to the same pattern.
void confirm(Executor& executor, const reference::Model& found, const Immediates& immediates, LayoutFinding& finding) {
  constexpr int count = 4;
  std::unique_ptr<Harness> harness;
  try {
    harness = is_multiply(found.form)
                  ? std::make_unique<MultiplyHarness>(found, reference::plain_issue(found.form, immediates))
                  : std::move(harnesses_for(found).front());
  } catch (const BadInput& error) {
    finding.differences.push_back(fmt::format("What was found is no layout: {}", error.what()));
    return;
  }
  const std::vector<Word> trials = make_trials(*harness, {.inputs = InputClass::small_integers}, 1, 0, count);
  const Difference wrong = compare(harness->setup(), harness->expect_all(trials), executor.run(*harness, trials).words);
  const std::size_t elements = count * harness->setup().output_elements();
  finding.trials += count;
  finding.elements += elements;
  if (wrong.count == 0) return;
  finding.differences.push_back(
      fmt::format("On random data, the layouts that were found miss {} of {} outputs.", wrong.count, elements));
}

void compare_layouts(const FormLayouts& model, const FormLayouts& found, std::initializer_list<Operand> operands,
                     const std::string& prefix, LayoutFinding& finding) {
  for (const Operand operand : operands) {
    for (const std::string& line : formats::layout_differences(operand, model[operand], found[operand])) {
      finding.differences.push_back(prefix + line);
    }
  }
}

void discover(Executor& executor, const reference::Model& model, const Immediates& first, LayoutFinding& finding) {
  const Form& form = model.form;
  if (is_multiply(form)) {
    detail::probe_multiply(executor, form, model.layouts, finding);
  } else {
    detail::probe_matrix_move(executor, form, finding);
  }
  FormLayouts found = finding.layouts.value_or(FormLayouts{});
  compare_layouts(model.layouts, found, {Operand::a, Operand::b, Operand::c, Operand::d}, "", finding);
  if (!is_multiply(form)) return confirm(executor, {form, {}, found}, {}, finding);
  for (const Immediates& immediates : selections(form, first)) {
    found = detail::probe_side_operands(executor, form, immediates, found, finding.trials);
    if (immediates == first) finding.layouts = found;
    compare_layouts(with_selectors(model.layouts, form, immediates), found,
                    {Operand::metadata, Operand::scale_a, Operand::scale_b},
                    fmt::format("With {}: ", describe(form, {.immediates = immediates})), finding);
    confirm(executor, {form, model.numerics, found}, immediates, finding);
  }
}

}  // namespace

void require_layouts(const Form& form) {
  if (has_operand(form, Operand::d)) return;
  throw BadInput(spelling(form) + " holds no matrix in registers, so it has no layout to discover; try `validate`.");
}

LayoutFinding discover_layouts(Executor& executor, const reference::Model& model, const Immediates& immediates) {
  require_layouts(model.form);
  LayoutFinding finding{.source = executor.source(), .machine = executor.machine()};
  try {
    discover(executor, model, immediates, finding);
  } catch (const detail::NoLayout& error) {
    finding.differences.push_back(fmt::format("The answers fit no layout: {}", error.what()));
  }
  return finding;
}

LayoutFinding discover_layouts_on(int gpu, const Form& form, const Immediates& immediates) {
  require_layouts(form);
  const auto executor = gpu_executor(gpu);
  const Arch arch = executor->arch();
  if (!detail::worth_offering(arch, form)) detail::refuse_on_gpu(form, arch);
  return discover_layouts(*executor, standard_models(arch)(form), immediates);
}

}  // namespace lw::validators
