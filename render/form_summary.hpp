#pragma once

#include <string>

#include <lanewise/ptx_atoms/registers.cuh>
#include <lanewise/reference/operands.hpp>
#include <lanewise/render/document.hpp>

namespace lw::render {

using reference::title;

/// What the form does, its operands' shapes, types and registers, and its targets.
Facts summary(const Form& form);

}  // namespace lw::render
