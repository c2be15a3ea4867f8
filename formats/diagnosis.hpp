// The result of `diagnose`.
#pragma once

#include <span>

#include <lanewise/formats/findings.hpp>

namespace lw::formats {

Json diagnosis_json(std::span<const Finding> findings);

}  // namespace lw::formats
