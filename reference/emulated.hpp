// The forms that ptxas builds from other instructions.
#pragma once

#include <lanewise/ptx_atoms/targets.cuh>

namespace lw::reference {

/// Whether ptxas builds `form` from other instructions on `arch`, as far as the rows and the probes have shown.
bool is_emulated(const Form& form, Arch arch);

/// What to use in place of such a form, in words.
const char* native_alternative(const Form& form);

}  // namespace lw::reference
