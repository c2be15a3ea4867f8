#pragma once

#include <lanewise/formats/numerics_finding.hpp>

#include <vector>

namespace lw::render {

/// The discovered parameters of each row, beside the architectures that share them. Empty if there are none.
std::string numerics_text(std::span<const formats::NumericsFinding> findings, bool several_gpus);

/// The known rows that a finding matches, or why there are none.
std::string matches_text(const formats::NumericsFinding& finding);
/// The parameters that have a column of their own.
std::vector<std::string> headline_parameters();

}  // namespace lw::render
