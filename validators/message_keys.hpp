// Internal to this layer: the parts of what the child of a suite or a soak tells its parent.
#pragma once

namespace lw::validators::message_key {

inline constexpr const char* machine = "machine";
inline constexpr const char* check = "check";
inline constexpr const char* numerics = "numerics";
inline constexpr const char* conditions = "conditions";
inline constexpr const char* planned = "planned";
inline constexpr const char* on_gpu = "on_gpu";
inline constexpr const char* sm = "sm";
inline constexpr const char* fitted = "fitted";
inline constexpr const char* alive = "alive";
inline constexpr const char* begun = "begun";
inline constexpr const char* lost = "lost";
inline constexpr const char* runs = "runs";

}  // namespace lw::validators::message_key
