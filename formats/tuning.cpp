#include <lanewise/formats/tuning.hpp>

#include <nlohmann/json.hpp>

#include <lanewise/formats/json_text.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats {
namespace {

constexpr const char* format_name = "lanewise-tuning";
constexpr int format_version = 1;

}  // namespace

Tuning parse_tuning(const std::string& text) {
  try {
    const Json json = parse_json(text);
    if (json.at("format") != format_name || json.at("version") != format_version) return {};
    Tuning tuning{.build = json.at("build"), .winner = json.at("winner")};
    for (const Json& trial : json.at("trials")) {
      tuning.trials.push_back({trial.at("flags"), trial.at("seconds"), trial.at("failure")});
    }
    return tuning;
  } catch (const Json::exception&) {
    return {};
  } catch (const BadInput&) {
    return {};
  }
}

std::string tuning_text(const Tuning& tuning, std::string_view gpu, std::string_view problem) {
  Json json{{"format", format_name},  {"version", format_version}, {"gpu", gpu},
            {"problem", problem},     {"build", tuning.build},     {"winner", tuning.winner},
            {"trials", Json::array()}};
  for (const Trial& trial : tuning.trials) {
    json["trials"].push_back({{"flags", trial.flags}, {"seconds", trial.seconds}, {"failure", trial.failure}});
  }
  return to_text(json);
}

}  // namespace lw::formats
