#pragma once

namespace lw::validators {

enum class Level : unsigned char { quick, full };
inline constexpr Level levels[] = {Level::quick, Level::full};

constexpr const char* name(Level level) { return level == Level::quick ? "quick" : "full"; }

}  // namespace lw::validators
