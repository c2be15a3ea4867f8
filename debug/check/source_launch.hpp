// The launches that a user's host code makes.
#pragma once

#include <string>

#include <lanewise/debug/check/host_code.hpp>
#include <lanewise/emulator/ptx/dim3.hpp>

namespace lw::debug {

/// One `<<<…>>>`, or one call of cudaLaunchKernel or its kin. It refers to its code.
class SourceLaunch {
 public:
  /// Those of one kernel, or of one instance of a template, in the order of the source.
  static std::vector<SourceLaunch> all_of(const detail::HostCode& code, const std::string& symbol);

  // These are unset if they are not made of constants.
  [[nodiscard]] std::optional<emulator::Dim3> grid() const { return size_of(grid_); }
  [[nodiscard]] std::optional<emulator::Dim3> block() const { return size_of(block_); }
  [[nodiscard]] std::optional<emulator::Dim3> cluster() const;
  [[nodiscard]] std::optional<int> shared_bytes() const;
  [[nodiscard]] std::optional<double> argument(std::size_t index) const;

  /// Gives the variable that is passed as an argument another value, which the sizes then follow. False if the
  /// argument is a constant of another value, so that the sizes are those of another problem.
  bool set_argument(std::size_t index, double value);

 private:
  using Range = detail::HostCode::Range;

  explicit SourceLaunch(const detail::HostCode& code) : code_(&code) {}
  [[nodiscard]] std::optional<emulator::Dim3> size_of(Range range) const;
  bool read_call(std::size_t name);
  void read_configuration(std::size_t call);
  bool is_instance(std::size_t open, const std::string& symbol);

  const detail::HostCode* code_;
  Range grid_;
  Range block_;
  std::optional<Range> shared_;
  std::array<std::optional<Range>, 3> cluster_;
  std::vector<Range> arguments_;
  detail::HostBindings bindings_;
};

}  // namespace lw::debug
