#pragma once

#include <exception>
#include <string>
#include <string_view>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats::detail {

/// For a saved result that lacks a field, or has one of the wrong type.
[[noreturn]] inline void refuse_damaged(std::string_view name, const std::exception& cause) {
  throw BadInput(std::string(name) + " is damaged (" + cause.what() + "); save the result again with --out.");
}

}  // namespace lw::formats::detail
