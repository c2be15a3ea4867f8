// Enumerations, to and from the names that users type.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw {

template <class Value, std::size_t Count>
std::vector<std::string> names_of(const Value (&values)[Count]) {
  std::vector<std::string> names;
  for (const Value value : values) names.emplace_back(name(value));
  return names;
}

/// Throws BadInput with the names that there are.
template <class Value, std::size_t Count>
Value named(const Value (&values)[Count], std::string_view text) {
  std::string known;
  for (const Value value : values) {
    if (text == name(value)) return value;
    known += (known.empty() ? "" : ", ") + std::string(name(value));
  }
  throw BadInput("'" + std::string(text) + "' is not one of " + known + ".");
}

}  // namespace lw
