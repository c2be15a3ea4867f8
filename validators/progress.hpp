// How long work tells how far it has come.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace lw::validators {

using OnProgress = std::function<void(std::size_t done, std::size_t total, std::string_view last)>;

inline void ignore_progress(std::size_t /*done*/, std::size_t /*total*/, std::string_view /*last*/) {}

}  // namespace lw::validators
