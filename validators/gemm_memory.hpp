#pragma once

#include <lanewise/gemm/problem.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::validators {

/// Throws Unavailable if `problem` and its reference could not fit even an idle `device`. It does not touch the GPU.
void require_room(const runtime::Device& device, const gemm::Problem& problem);

}  // namespace lw::validators
