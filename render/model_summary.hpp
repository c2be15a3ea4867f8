// Which model computed a result, and what it rests on.
#pragma once

#include <string>

#include <lanewise/formats/results.hpp>
#include <lanewise/ptx_atoms/targets.cuh>

namespace lw::render {

/// "sm_90a (Hopper)", or for an unknown architecture the one that stands in for it.
std::string architecture_text(Arch arch);

/// The architecture, its accumulation in words, and what that rests on, as a sentence.
std::string numerics_text(const Form& form, Arch arch);
formats::Json numerics_json(const Form& form, Arch arch);

}  // namespace lw::render
