// The fields of a saved result as text.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include <lanewise/formats/json_text.hpp>

namespace lw::render::detail {

/// Null if it is missing.
inline formats::Json field(const formats::Json& entry, const char* pointer) {
  const formats::Json::json_pointer path(pointer);
  return entry.contains(path) ? entry.at(path) : formats::Json();
}

inline std::string cell(const formats::Json& value) {
  if (value.is_null()) return "-";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace lw::render::detail
