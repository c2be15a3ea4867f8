// A kernel's arguments: from `--arg`, or guessed from its parameters.
#pragma once

#include <lanewise/formats/array.hpp>
#include <lanewise/runtime/tensor_map.hpp>
#include <lanewise/validators/kernel_check/signature.hpp>

namespace lw::validators::kernel_check {

/// A place among the parameters that refers to a buffer, and so holds other bytes on a GPU.
struct Binding {
  std::size_t parameter = 0;
  std::size_t offset = 0;
  std::size_t buffer = 0;
  std::optional<runtime::TensorMap2d> map;
  bool map_by_pointer = false;
};

struct Setup {
  emulator::Launch launch;
  std::vector<Binding> bindings;
};

/// Fills in the buffers and the parameters. Throws BadInput.
void bind_arguments(Setup& setup, const emulator::Program& program, const std::vector<std::string>& specs);
/// Returns what it assumed.
std::string infer_arguments(Setup& setup, const emulator::Program& program, const std::vector<Parameter>& parameters);

/// What the emulator takes in place of a CUtensorMap.
emulator::TensorDescription describe(const runtime::TensorMap2d& map, std::uint64_t base);

/// The elements of a file that has the buffer's shape, row-major, as bits of the buffer's type.
std::vector<std::uint64_t> read_elements(const emulator::Buffer& buffer, const std::string& file);
/// The same, where `array` has been read from `file` already.
std::vector<std::uint64_t> elements_of(const emulator::Buffer& buffer, const formats::Array& array,
                                       const std::string& file);

/// Whether buffers of these names declare D = A x B + C.
bool declares_product(std::span<const emulator::Buffer> buffers);
/// -1 if there is none.
int buffer_named(std::span<const emulator::Buffer> buffers, std::string_view name);

}  // namespace lw::validators::kernel_check
