// Each of our parsers, with what must hold of its answer. A refusal, by BadInput or Unavailable, is always right.
#pragma once

#include <span>
#include <string_view>

namespace lw::testing {

struct FuzzTarget {
  std::string_view name;  ///< Also its folder in tests/fuzz/inputs.
  void (*parse)(std::string_view bytes);

  /// Whether the input was accepted. Throws, or crashes, on a fault.
  [[nodiscard]] bool accepts(std::string_view bytes) const;
};

std::span<const FuzzTarget> fuzz_targets();

}  // namespace lw::testing
