#include <lanewise/formats/diagnosis.hpp>

#include <nlohmann/json.hpp>

namespace lw::formats {

Json to_json(const Diagnosis& diagnosis) {
  Json result = make_result("diagnose", Source::model);
  result["findings"] = to_json(diagnosis.findings);
  result["worst_error"] = to_json(diagnosis.worst_error);
  return result;
}

}  // namespace lw::formats
