#include <lanewise/formats/check_tally.hpp>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <lanewise/formats/check_group.hpp>
#include <lanewise/formats/validation.hpp>

namespace lw::formats {

Json tally_checks(const Json& checks) {
  Json multiplies = Json::object();
  Json others = Json::object();
  std::vector<std::string> types;
  for (const Json& check : checks) {
    const bool of_form = check.at("kind") == check_kind::form;
    const auto [family, type] = parse_group(check.at(of_form ? "group" : "kind").get<std::string>());
    if (!type.empty() && std::ranges::count(types, type) == 0) types.push_back(type);
    Json& count = (type.empty() ? others[family] : multiplies[family][type])[check.at("status").get<std::string>()];
    count = count.is_null() ? 1 : count.get<int>() + 1;
  }
  return {{"multiplies", multiplies}, {"types", types}, {"others", others}};
}

}  // namespace lw::formats
