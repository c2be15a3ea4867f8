// The units of saved measurements that their readers tell apart.
#pragma once

namespace lw::formats::unit {

inline constexpr const char* cycles = "cycles";
inline constexpr const char* megahertz = "MHz";
inline constexpr const char* watts = "W";
inline constexpr const char* tflops = "TFLOP/s";
inline constexpr const char* gigabytes = "GB/s";
inline constexpr const char* multiply_adds = "FMA/clock/SM";
inline constexpr const char* bytes = "bytes/clock/SM";

}  // namespace lw::formats::unit
