#include <lanewise/render/diagnosis.hpp>

#include <lanewise/render/findings.hpp>

namespace lw::render {

std::string to_text(const formats::Diagnosis& diagnosis, bool colour) {
  return "Judged on the host, from the numbers alone.\n" +
         (diagnosis.findings.empty() ? "They agree. " : findings_text(diagnosis.findings, colour)) +
         formats::to_text(diagnosis.worst_error) + "\n";
}

}  // namespace lw::render
