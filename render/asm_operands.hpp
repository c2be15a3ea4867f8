#pragma once

#include <string>
#include <vector>

namespace lw::render::detail {

/// Collects the operands of an asm statement, and numbers them.
class AsmOperands {
 public:
  /// Returns "%3". Outputs must come before inputs.
  std::string add(const std::string& constraint, const std::string& expression);
  /// Returns "{%0, %1}".
  std::string add_array(const std::string& constraint, const std::string& array, int count);
  /// The whole statement, which runs `instructions` in order.
  [[nodiscard]] std::string statement(const std::vector<std::string>& instructions) const;

 private:
  std::vector<std::string> outputs_;
  std::vector<std::string> inputs_;
};

}  // namespace lw::render::detail
