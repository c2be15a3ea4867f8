#pragma once

#include <lanewise/formats/survey.hpp>
#include <lanewise/render/survey.hpp>  // Released programs find `render::Survey` through this header.

namespace lw::runtime {

/// Looks for the driver, GPUs, CUDA's libraries and tools, Python and the cache, as the other commands would.
formats::Survey survey_machine();

}  // namespace lw::runtime
