// What NVML says about a GPU right now. Many machines lack NVML or withhold readings, so each one is optional.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/runtime/device.hpp>

namespace lw::runtime {

struct Reading {
  std::optional<int> sm_clock_mhz;
  std::optional<double> watts;          ///< Newer GPUs average it over a second.
  std::optional<double> instant_watts;  ///< The latest sample.
  std::optional<int> celsius;
  std::vector<std::string> throttle_reasons;  ///< Such as "power cap". Idling is not one.
};

class Sensors {
 public:
  explicit Sensors(const Device& device);
  [[nodiscard]] Reading read() const;
  /// Quicker than a whole reading.
  [[nodiscard]] std::optional<int> sm_clock_mhz() const;
  /// Reads every `interval` until `busy` is false. Gives the last reading that ended before then, or else `otherwise`.
  [[nodiscard]] Reading read_while(const std::function<bool()>& busy, std::chrono::milliseconds interval,
                                   Reading otherwise = {}) const;

 private:
  void* handle_ = nullptr;
};

/// Such as "580.65.06".
std::optional<std::string> driver_release();

}  // namespace lw::runtime
