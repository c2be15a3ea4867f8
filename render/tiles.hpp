#pragma once

#include <string>

#include <lanewise/formats/results.hpp>
#include <lanewise/render/tune.hpp>

namespace lw::render {

/// The result of `tiles`: the verdict, what the tile costs, and other choices.
std::string tiles_text(const formats::Json& result, bool colour);

}  // namespace lw::render
