#pragma once

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/rows.hpp>

namespace lw::validators::detail {

/// An architecture that lanewise does not know is offered every form, which leaves the choice to the compiler.
inline bool worth_offering(Arch arch, const Form& form) { return !reference::is_known(arch) || supports(arch, form); }

/// For a GPU of architecture `arch`, which does not take `form`.
[[noreturn]] inline void refuse_on_gpu(const Form& form, Arch arch) {
  throw Unavailable("this GPU cannot run " + spelling(form) + ": " + unsupported_reason(form, arch) + ".");
}

}  // namespace lw::validators::detail
