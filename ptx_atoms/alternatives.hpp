#pragma once

#include <cstddef>
#include <iterator>
#include <string>

namespace lw {

/// "a, b or c", for a message.
template <class Names>
std::string alternatives(const Names& names) {
  std::string text;
  for (std::size_t i = 0; i < std::size(names); ++i)
    text.append(i == 0 ? "" : i + 1 < std::size(names) ? ", " : " or ").append(names[i]);
  return text;
}

}  // namespace lw
