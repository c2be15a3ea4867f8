// The parts of layout discovery. They address registers by place alone, and never through the layout under test.
#pragma once

#include <lanewise/formats/layout_finding.hpp>
#include <lanewise/validators/executor.hpp>

namespace lw::validators::detail {

// Each fills in the finding's layouts, anchors and trials. They throw NoLayout, and whatever the executor throws.

void probe_matrix_move(Executor& executor, const Form& form, formats::LayoutFinding& finding);

/// `names` decides only among numberings that neither the probes nor an anchor can tell apart.
void probe_multiply(Executor& executor, const Form& form, const FormLayouts& names, formats::LayoutFinding& finding);

/// The metadata and the scale factors under `immediates`, given the layouts of A, B and D.
FormLayouts probe_side_operands(Executor& executor, const Form& form, const Immediates& immediates, FormLayouts layouts,
                                int& trials);

}  // namespace lw::validators::detail
