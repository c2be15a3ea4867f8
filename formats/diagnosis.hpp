// The result of `diagnose`.
#pragma once

#include <vector>

#include <lanewise/formats/accuracy.hpp>
#include <lanewise/formats/findings.hpp>

namespace lw::formats {

struct Diagnosis {
  std::vector<Finding> findings;
  WorstError worst_error;
};

Json to_json(const Diagnosis& diagnosis);

}  // namespace lw::formats
