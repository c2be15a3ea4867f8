// The machine instructions (SASS) of compiled kernels.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/runtime/compiler/compiler.hpp>

namespace lw::runtime {

struct Instruction {
  int address = 0;        ///< Bytes from the start of the kernel.
  std::string predicate;  ///< Such as "@!P0", or empty.
  std::string mnemonic;   ///< With its modifiers: "HMMA.16816.F32.BF16".
  std::vector<std::string> operands;
  std::optional<int> target;  ///< The address that a branch goes to.

  /// The mnemonic without its modifiers: "HMMA".
  [[nodiscard]] std::string_view opcode() const { return std::string_view(mnemonic).substr(0, mnemonic.find('.')); }
  /// Whether a tensor core runs it, as with HMMA, IMMA and HGMMA.
  [[nodiscard]] bool is_multiply() const { return opcode().ends_with("MMA"); }
};

/// By kernel name.
using Disassembly = std::map<std::string, std::vector<Instruction>, std::less<>>;

bool can_disassemble();
/// Throws Unavailable, with how to get one, unless it can.
void require_disassembler();
/// Throws Unavailable without nvdisasm or cuobjdump, or if `binary` holds only PTX. Cached on disk.
Disassembly disassemble(const Binary& binary);
/// Reads what either tool prints.
Disassembly parse_sass(std::string_view listing);

}  // namespace lw::runtime
