// Internal to this layer: finding the embedded headers that a source needs.
#pragma once

#include <string_view>
#include <vector>

#include <lanewise/runtime/compiler.hpp>

namespace lw::runtime::detail {

/// The headers that a source includes, directly or not.
class Includes {
 public:
  explicit Includes(const Source& source);

  [[nodiscard]] const std::vector<Header>& headers() const { return headers_; }
  /// False if the compiler may also read files, whose changes the cache would miss.
  [[nodiscard]] bool complete() const { return complete_; }

 private:
  void scan(std::string_view text);
  void add(std::string_view name);

  std::vector<Header> headers_;
  bool complete_ = true;
};

}  // namespace lw::runtime::detail
