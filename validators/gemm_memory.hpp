// The GPU memory that verifying a GEMM takes.
#pragma once

#include <cstddef>

#include <lanewise/gemm/problem.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::validators {

namespace detail {

/// Poisoned, before and after each tensor and the workspace.
inline constexpr std::size_t band_bytes = 1 << 16;

/// Of every tensor, with its bands.
std::size_t tensor_bytes(const gemm::Problem& problem);
/// Each is a double.
std::size_t reference_elements(const gemm::Problem& problem);

}  // namespace detail

/// Throws Unavailable if `problem` and its reference could not fit even an idle `device`. It does not touch the GPU.
void require_room(const runtime::Device& device, const gemm::Problem& problem);

}  // namespace lw::validators
