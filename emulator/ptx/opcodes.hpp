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

struct Opcode {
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

std::span<const Opcode> integer_opcodes();
std::span<const Opcode> bit_opcodes();
std::span<const Opcode> float_opcodes();
std::span<const Opcode> comparison_opcodes();
std::span<const Opcode> convert_opcodes();
std::span<const Opcode> memory_opcodes();
std::span<const Opcode> address_opcodes();
std::span<const Opcode> fence_opcodes();
std::span<const Opcode> control_opcodes();
std::span<const Opcode> call_opcodes();
std::span<const Opcode> warp_opcodes();
std::span<const Opcode> barrier_opcodes();
std::span<const Opcode> mbarrier_opcodes();
std::span<const Opcode> cp_async_opcodes();
std::span<const Opcode> bulk_copy_opcodes();
std::span<const Opcode> mma_opcodes();
std::span<const Opcode> wgmma_opcodes();
std::span<const Opcode> matrix_move_opcodes();
std::span<const Opcode> wmma_opcodes();

/// Fills in all that follows from an instruction's text and operands.
void decode(Instruction& instruction);

}  // namespace lw::emulator
