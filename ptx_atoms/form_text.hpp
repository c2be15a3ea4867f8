// A form as a string, for the host.
#pragma once

#include <string>

#include <lanewise/ptx_atoms/spelling.cuh>

namespace lw {

inline std::string spelling(const Form& form) { return spell(form).chars; }

/// The C++ expression for `form`, for generated kernels.
inline std::string form_expression(const Form& form) { return "form_named<\"" + spelling(form) + "\">()"; }

}  // namespace lw
