#pragma once

#include <nlohmann/json.hpp>
#include <set>
#include <string>

namespace lw::testing {

/// The path of every key at any depth. The elements of an array share theirs.
inline std::set<std::string> fields_of(const nlohmann::ordered_json& json, const std::string& path = "") {
  std::set<std::string> fields;
  if (!json.is_structured()) return fields;
  for (const auto& [key, value] : json.items()) {
    const std::string inner = json.is_object() ? *fields.insert(std::string(path).append("/").append(key)).first : path;
    fields.merge(fields_of(value, inner));
  }
  return fields;
}

}  // namespace lw::testing
