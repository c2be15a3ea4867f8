#pragma once

#include <lanewise/ptx_atoms/lookup.hpp>

namespace lw::validators::detail {

/// For a GPU of architecture `arch`, which does not take `form`.
[[noreturn]] inline void refuse_on_gpu(const Form& form, Arch arch) {
  throw Unavailable("this GPU cannot run " + spelling(form) + ": " + unsupported_reason(form, arch) + ".");
}

}  // namespace lw::validators::detail
