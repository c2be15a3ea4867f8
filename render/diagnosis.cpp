#include <lanewise/render/diagnosis.hpp>

#include <lanewise/render/findings.hpp>

namespace lw::render {

std::string diagnosis_text(std::span<const formats::Finding> findings, bool colour) {
  return "Judged on the host, from the numbers alone.\n" +
         (findings.empty() ? "They agree, as far as they were printed.\n" : findings_text(findings, colour));
}

}  // namespace lw::render
