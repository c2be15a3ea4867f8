#pragma once

#include <string>

#include <lanewise/ptx_atoms/registers.cuh>
#include <lanewise/render/document.hpp>

namespace lw::render {

/// "A", "D", "metadata", "scale A".
std::string title(Operand operand);

/// What the form does, its operands' shapes, types and registers, and its targets.
Facts summary(const Form& form);

}  // namespace lw::render
