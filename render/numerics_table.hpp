#pragma once

#include <lanewise/formats/numerics_finding.hpp>

namespace lw::render {

/// The discovered parameters of each row, beside the architectures that share them. Empty if there are none.
std::string numerics_text(std::span<const formats::NumericsFinding> findings, bool several_gpus);

}  // namespace lw::render
