#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace lw::runtime {

/// A CUDA call failed. The message names the call and CUDA's reason.
struct DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The emulator found a race or a missing wait. The launch ran to its end all the same.
struct OrderingError : DeviceError {
  using DeviceError::DeviceError;
};

/// The compiler refused a source, or built it in a way that defeats its purpose.
class CompileError : public std::runtime_error {
 public:
  CompileError(const std::string& summary, std::string log)
      : std::runtime_error(summary + "\n" + log), log_(std::move(log)) {}
  [[nodiscard]] const std::string& log() const { return log_; }

 private:
  std::string log_;
};

}  // namespace lw::runtime
