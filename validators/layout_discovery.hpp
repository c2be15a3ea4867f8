// Which lane holds which element, found by probing a GPU's raw registers.
#pragma once

#include <lanewise/render/layout_finding.hpp>
#include <lanewise/validators/form_check.hpp>

namespace lw::validators {

/// Throws BadInput for a form that holds no matrix in registers.
void require_layouts(const Form& form);

/// Finds every operand's layout, under every sparsity selector, confirms them on random data, and lists how they
/// differ from `model`'s. The finding holds those under `immediates`. What the executor throws passes through.
render::LayoutFinding discover_layouts(Executor& executor, const reference::Model& model,
                                       const Immediates& immediates = {});

/// The same on GPU number `gpu`, against its own model. Throws Unavailable if it is absent or cannot run `form`.
render::LayoutFinding discover_layouts_on(int gpu, const Form& form, const Immediates& immediates = {});

/// One of `forms` for each distinct set of layouts; of wgmma's many widths, a few.
std::vector<Form> layout_representatives(std::span<const Form> forms);

/// A check of kind "layout" that has not run yet.
formats::Check blank_layout_check(const Form& form);

/// Throws Abandoned where another thread's kernel has faulted.
FormCheck check_layouts(Executor& executor, const reference::Model& model);

}  // namespace lw::validators
