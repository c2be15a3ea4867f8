// Which lane holds which element, found by probing a GPU's raw registers.
#pragma once

#include <lanewise/formats/layout_finding.hpp>
#include <lanewise/validators/executor.hpp>

namespace lw::validators {

/// Throws BadInput for a form that holds no matrix in registers.
void require_layouts(const Form& form);

/// Finds every operand's layout, under every sparsity selector, confirms them on random data, and lists how they
/// differ from `model`'s. The finding holds those under `immediates`. What the executor throws passes through.
formats::LayoutFinding discover_layouts(Executor& executor, const reference::Model& model,
                                        const Immediates& immediates = {});

/// The same on GPU number `gpu`, against its own model. Throws Unavailable if it is absent or cannot run `form`.
formats::LayoutFinding discover_layouts_on(int gpu, const Form& form, const Immediates& immediates = {});

}  // namespace lw::validators
