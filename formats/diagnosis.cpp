#include <lanewise/formats/diagnosis.hpp>

#include <nlohmann/json.hpp>

namespace lw::formats {

Json diagnosis_json(std::span<const Finding> findings) {
  Json result = make_result("diagnose", Source::model);
  result["findings"] = to_json(findings);
  return result;
}

}  // namespace lw::formats
