// The table of the instructions that the emulator has. Whatever it does not list is refused.
#pragma once

#include <span>

#include <lanewise/emulator/ptx/program.hpp>

namespace lw::emulator {

class Machine;
using In = const Instruction&;

/// Which lanes must arrive before an instruction runs.
enum class Gather : unsigned char {
  none,
  warp,    ///< All 32.
  living,  ///< All that have not exited.
  mask,    ///< The living ones that its last operand names.
};

struct OpcodeRow {
  std::string_view name;
  void (*run)(Machine&, In) = nullptr;
  int least_args = 0;
  /// The qualifiers and types that it takes. A final `*` matches any ending, and "int" any integer or untyped bits.
  std::string_view takes;
  Gather gather = Gather::none;
  bool steers = false;  ///< It may move or stop lanes.
};

/// For an instruction that changes nothing that the emulator models.
inline void nothing(Machine&, In) {}

std::span<const OpcodeRow> integer_opcodes();
std::span<const OpcodeRow> bit_opcodes();
std::span<const OpcodeRow> float_opcodes();
std::span<const OpcodeRow> comparison_opcodes();
std::span<const OpcodeRow> convert_opcodes();
std::span<const OpcodeRow> memory_opcodes();
std::span<const OpcodeRow> address_opcodes();
std::span<const OpcodeRow> fence_opcodes();
std::span<const OpcodeRow> tensor_map_opcodes();
std::span<const OpcodeRow> control_opcodes();
std::span<const OpcodeRow> call_opcodes();
std::span<const OpcodeRow> warp_opcodes();
std::span<const OpcodeRow> barrier_opcodes();
std::span<const OpcodeRow> mbarrier_opcodes();
std::span<const OpcodeRow> cp_async_opcodes();
std::span<const OpcodeRow> bulk_copy_opcodes();
std::span<const OpcodeRow> mma_opcodes();
std::span<const OpcodeRow> wgmma_opcodes();
std::span<const OpcodeRow> matrix_move_opcodes();
std::span<const OpcodeRow> wmma_opcodes();
std::span<const OpcodeRow> tcgen05_opcodes();
std::span<const OpcodeRow> tcgen05_move_opcodes();
std::span<const OpcodeRow> tcgen05_multiply_opcodes();
std::span<const OpcodeRow> launch_control_opcodes();

/// Fills in all that follows from an instruction's text and operands.
void decode(Instruction& instruction);

}  // namespace lw::emulator
