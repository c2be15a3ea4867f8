// The emulator in place of the machine's GPUs.
#pragma once

#include <functional>
#include <memory>

#include <lanewise/runtime/device.hpp>

namespace lw::emulator {
class Device;
struct Program;
struct Run;
}  // namespace lw::emulator

namespace lw::validators {

/// While one exists, whatever runtime/ allocates and launches is emulated, in this process and in those that it forks.
/// A launch runs at once, and each SM holds one block. One at a time may exist.
class EmulatedGpu {
 public:
  using OnLaunch = std::function<void(const emulator::Program&, const emulator::Run&)>;

  /// With no count of SMs, it has as many as the architecture's best-known GPU. `on_launch` sees each run. Without
  /// it, a launch with an error, such as a race, throws DeviceError. Throws Unavailable for an architecture that the
  /// compiler lacks.
  explicit EmulatedGpu(Arch arch, int sm_count = 0, OnLaunch on_launch = {});
  ~EmulatedGpu();
  EmulatedGpu(const EmulatedGpu&) = delete;
  EmulatedGpu& operator=(const EmulatedGpu&) = delete;

  [[nodiscard]] emulator::Device& emulated() const;

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace lw::validators
