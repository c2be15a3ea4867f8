#include <lanewise/gemm/explain.hpp>

#include <fmt/core.h>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::gemm {

std::string explain(const Violation& violation) {
  std::string text = violation.sentence;
  if (*violation.breach != '\0') {
    const auto [first, second, third] = violation.numbers;
    text += ", but " + fmt::format(fmt::runtime(violation.breach), first, second, third);
  }
  return text + ".";
}

void require_legal(const Config& config) {
  if (!is_legal(config)) throw BadInput(explain(first_violation(config)));
}

}  // namespace lw::gemm
