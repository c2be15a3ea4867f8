// The fields of a saved result as text.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include <lanewise/support/json.hpp>

namespace lw::support::detail {

/// Null if it is missing.
inline Json field(const Json& entry, const char* pointer) {
  const Json::json_pointer path(pointer);
  return entry.contains(path) ? entry.at(path) : Json();
}

inline std::string cell(const Json& value) {
  if (value.is_null()) return "-";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace lw::support::detail
