// Deriving a form's layouts from a GPU's answers, and comparing them with the model's.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/fragments/layouts.cuh>
#include <lanewise/output/result.hpp>
#include <lanewise/validators/harness/executor.hpp>
#include <lanewise/validators/harness/outcome.hpp>

namespace lw::validators {

struct LayoutFinding {
  output::Source source = output::Source::gpu;
  output::Machine machine;
  std::optional<FormLayouts> layouts;    ///< Empty if the answers fit none.
  std::vector<std::string> anchors;      ///< Sentences: what gave rows, columns and k their numbers.
  bool up_to_relabelling = false;        ///< Whether some of those numbers could only be taken from the model.
  std::vector<std::string> differences;  ///< From the model.
  int trials = 0;
  std::size_t elements = 0;  ///< Outputs on which the layouts were then confirmed.
};

/// "agrees with the model", with any reservation, or "differs from the model".
std::string verdict(const LayoutFinding& finding);

/// Finds every operand's layout, under every sparsity selector, confirms them on random data, and lists how they
/// differ from `model`'s. The finding holds those under `immediates`. What the executor throws passes through.
LayoutFinding discover_layouts(Executor& executor, const reference::Model& model, const Immediates& immediates = {});

/// The same on GPU number `gpu`, against its own model. Throws Unavailable if it is absent or cannot run `form`.
LayoutFinding discover_layouts_on(int gpu, const Form& form, const Immediates& immediates = {});

/// One of `forms` for each distinct set of layouts; of wgmma's many widths, a few.
std::vector<Form> layout_representatives(std::span<const Form> forms);

/// A check of kind formats::check_kind::layout that has not run yet.
Check blank_layout_check(const Form& form);

/// Throws Abandoned where another thread's kernel has faulted.
FormCheck check_layouts(Executor& executor, const reference::Model& model);

}  // namespace lw::validators
