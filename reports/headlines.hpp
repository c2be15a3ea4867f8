#pragma once

#include <string>
#include <vector>

#include <lanewise/output/result.hpp>

namespace lw::reports {

/// The checks, probes and GEMMs of some results, taken together.
struct Tally {
  int passed = 0;
  int failed = 0;
  int skipped = 0;
  bool validated = false;   ///< Some check of `validate` passed.
  bool unfinished = false;  ///< A validation was interrupted, or a soak missed tensor cores.

  void add(const support::Json& result);
  /// "failed", "incomplete", "not validated" or "passed".
  [[nodiscard]] const char* verdict() const;
};

/// What a result of validate, bench or gemm says, in sentences computed from its numbers.
std::vector<std::string> headlines(const support::Json& result);

}  // namespace lw::reports
