#include <lanewise/formats/kernel_report.hpp>

#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/archs.hpp>

namespace lw::formats {

Json to_json(const KernelReport& report) {
  Json json = make_result("check", Source::model);
  json["kernel"] = report.kernel;
  json["arch"] = arch_name(report.arch);
  json["findings"] = to_json(report.findings);
  json["covered"] = report.covered;
  json["wrong_values"] = report.wrong_values;
  json["finished"] = report.finished;
  json["judged"] = report.judged;
  json["caveats"] = report.caveats;
  json["limit"] = report.limit.empty() ? Json() : Json(report.limit);
  json["worst_errors"] = Json::array();
  for (const WorstError& worst : report.worst_errors) json["worst_errors"].push_back(to_json(worst));
  json["output"] = report.output;
  json["dumps"] = Json::array();
  for (const Dump& dump : report.dumps) {
    Json& entry = json["dumps"].emplace_back();
    entry["title"] = dump.title;
    entry["columns"] = dump.columns;
    entry["rows"] = dump.rows;
  }
  return json;
}

}  // namespace lw::formats
