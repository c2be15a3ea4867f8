// From `--arg` and the source to a launch.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/debug/check/signature.hpp>
#include <lanewise/emulator/emulator.hpp>
#include <lanewise/runtime/tensor_map.hpp>

namespace lw::debug {

/// A place among the parameters that refers to a buffer, and so holds other bytes on a GPU.
struct Binding {
  std::size_t parameter = 0;
  std::size_t offset = 0;
  std::size_t buffer = 0;
  std::optional<runtime::TensorMap2d> map;
  bool map_by_pointer = false;
  int map_rank = 2;  ///< `map` has only the innermost two dimensions.
};

struct KernelSetup {
  emulator::Launch launch;
  std::vector<Binding> bindings;
  std::vector<std::vector<int>> shapes;   ///< Of each buffer that `--arg` declares, outermost first.
  std::map<std::string, double> scalars;  ///< Those that have names, which are in lower case here.
  /// For each buffer whose file held numbers that its type does not, those numbers.
  std::map<std::size_t, std::vector<double>> unrounded;
  std::vector<std::string> caveats;  ///< What was assumed or left out, in a few words each, for the verdict's own line.
  std::vector<std::string> notes;    ///< The same in sentences.
  std::vector<std::string> guessed;  ///< The integer parameters whose values nothing states.
  std::vector<std::size_t> filled;   ///< The buffers whose contents come from files.
};

/// Fills in the buffers and the parameters. Throws BadInput.
void bind_arguments(KernelSetup& setup, const emulator::Program& program, std::span<const KernelParameter> declared,
                    const std::vector<std::string>& specs);

/// Throws BadInput for what is wrong with `--arg` and `--expect` whatever the kernel is, before time goes into a build.
void check_arguments(const KernelRequest& request);

/// The buffers and named scalars of a call, which has no list of parameters to follow. Throws BadInput.
KernelSetup declare_arguments(const std::vector<std::string>& specs);

inline constexpr const char* buffer_syntax = "NAME=TYPE:ROWSxCOLS[:col][:ld=N][:zero][@FILE]";
/// What a buffer adds to be passed as a tensor map.
inline constexpr const char* map_syntax = ":box=RxC[:swizzle=N][:nan]";
inline constexpr const char* scalar_syntax = "[NAME=]TYPE:VALUE";
inline constexpr const char* struct_syntax = "{FIELD;FIELD}";

/// All of it, in two sentences without the last full stop.
inline std::string argument_syntax() {
  return std::string("A buffer is ") + buffer_syntax + ", and with " + map_syntax +
         " a CUtensorMap of it; both may have up to five dimensions, outermost first. A scalar is " + scalar_syntax +
         ", and a struct " + struct_syntax;
}

}  // namespace lw::debug
