#pragma once

#include <string>
#include <vector>

#include <lanewise/formats/results.hpp>

namespace lw::render {

/// The checks, probes and GEMMs of some results, taken together.
struct Tally {
  int passed = 0;
  int failed = 0;
  int skipped = 0;
  bool validated = false;   ///< Some check of `validate` passed.
  bool unfinished = false;  ///< A validation was interrupted, or a soak missed tensor cores.

  void add(const formats::Json& result);
  /// "failed", "incomplete", "not validated" or "passed".
  [[nodiscard]] const char* verdict() const;
};

/// What a result of validate, bench or gemm says, in sentences computed from its numbers.
std::vector<std::string> headlines(const formats::Json& result);

}  // namespace lw::render
