#include <lanewise/render/survey.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <lanewise/render/table.hpp>

namespace lw::render {

std::string to_text(const Survey& survey, bool colour) {
  std::string text = "lanewise " LANEWISE_VERSION "\n\n";
  std::string remedies;
  for (const SurveyedPart& part : survey) {
    const std::string state =
        part.found ? paint("found  ", Tone::good, colour) : paint("missing", Tone::warning, colour);
    text += fmt::format("  {}  {:<12}  {}\n", state, part.name, part.found ? part.detail : "for " + part.needed_for);
    if (!part.found) remedies += fmt::format("  {}: {}\n", part.name, part.detail);
  }
  if (remedies.empty()) return text + "\nNothing is missing.\n";
  return text + "\nTo get what is missing:\n" + remedies;
}

formats::Json survey_json(const Survey& survey) {
  formats::Json result = formats::make_result("doctor", formats::Source::model);
  result["missing"] = formats::Json::array();
  for (const SurveyedPart& part : survey) {
    if (!part.found) result["missing"].push_back(part.name);
    result["parts"][part.name] = {
        {"found", part.found}, {part.found ? "detail" : "remedy", part.detail}, {"needed_for", part.needed_for}};
  }
  return result;
}

}  // namespace lw::render
