// One kernel of a PTX module, and all that it can call, decoded and ready to run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/emulator/ptx/dim3.hpp>
#include <lanewise/emulator/ptx/errors.hpp>
#include <lanewise/emulator/ptx/qualifiers.hpp>
#include <lanewise/emulator/ptx/scalars.hpp>
#include <lanewise/ptx_atoms/targets.cuh>

namespace lw::emulator {

/// An instruction's index in `Program::code`.
using Site = std::uint32_t;
inline constexpr Site no_site = ~Site{0};

enum class Space : unsigned char { generic, global, shared, local, param, constant };

/// An operand. An address is its base with the offset in `value`.
struct Arg {
  enum class Kind : unsigned char { sink, reg, immediate, special, frame, variable, label, function, list };
  Kind kind = Kind::sink;
  bool negated = false;
  bool is_double = false;  ///< An immediate that was written as one.
  int bits = 64;           ///< Of a register, or of a variable in the frame.
  int index = 0;
  int predicate = -1;  ///< The register after `|`.
  std::uint64_t value = 0;
  std::vector<Arg> items;  ///< Of a list, or a tensor's coordinates.

  /// A lone operand counts as a list of one.
  [[nodiscard]] std::size_t size() const { return kind == Kind::list ? items.size() : 1; }
  [[nodiscard]] const Arg& item(std::size_t i) const { return kind == Kind::list ? items.at(i) : *this; }
};

struct Location {
  std::string file;  ///< Empty for the user's own.
  int line = 0;      ///< 0 in a function of some header.
  std::vector<int> callers;
};

struct OpcodeRow;

/// What becomes of a value that another thread may be writing. A flag is tested, and data is only computed with.
enum class Use : unsigned char { other, computed, tested };

struct Instruction {
  const OpcodeRow* opcode = nullptr;  ///< Null if the emulator lacks it.
  Arg guard;
  std::vector<Arg> args;
  Qualifiers qualifiers;
  Scalar type;         ///< The first that it names.
  Scalar source_type;  ///< The second, or else the first.
  Space space = Space::generic;
  Use use = Use::other;  ///< Known only for volatile loads and compare-and-swap.
  int location = 0;
  int ptx_line = 0;
  std::string text;  ///< The opcode with its qualifiers.

  [[nodiscard]] bool has(Qualifier qualifier) const { return qualifiers[qualifier.index]; }
};

struct Variable {
  /// A pointer among the initial bytes.
  struct Pointer {
    std::size_t offset = 0;
    Arg target;
  };
  std::string name;
  Space space = Space::global;
  std::size_t bytes = 0;  ///< 0 for dynamic shared memory.
  std::size_t alignment = 1;
  Scalar type;
  bool used = false;
  std::vector<std::uint8_t> initial;
  std::vector<Pointer> pointers;
};

struct Function {
  static constexpr std::size_t frame_granule = 128;  ///< `frame_bytes` is a multiple of it.
  std::string name;
  Site entry = no_site;  ///< `no_site` if it is only declared.
  int first_register = 0;
  int end_register = 0;
  std::size_t frame_bytes = 0;
  std::vector<Arg> parameters;
  std::vector<Arg> results;
};

struct Program {
  Arch target;
  std::vector<Instruction> code;
  std::vector<Function> functions;
  std::vector<Variable> variables;
  std::vector<Location> locations;
  std::vector<std::string> register_names;
  std::vector<std::string> special_names;
  int kernel = 0;               ///< Among the functions.
  std::vector<int> parameters;  ///< The kernel's, among the variables.
  Dim3 required_block{};        ///< These three are zeros where the kernel does not say.
  Dim3 largest_block{};
  Dim3 cluster{};
  int entry_registers = 0;  ///< What ptxas gives each thread of a kernel with setmaxnreg, or 0 if it ignores that.

  [[nodiscard]] const Location& location(Site site) const { return locations[code[site].location]; }
  [[nodiscard]] int line(Site site) const { return site == no_site ? 0 : location(site).line; }
  [[nodiscard]] bool uses(std::string_view opcode_prefix) const;
};

/// What a module's `.target` names, if it has one.
std::optional<Arch> target_of(std::string_view ptx);

/// The names of a module's kernels, as PTX spells them.
std::vector<std::string> kernel_names(std::string_view ptx);

/// Those that a module declares outside its functions.
std::vector<Variable> module_variables(std::string_view ptx);

/// Lines are those of `source_file` if the PTX was compiled from one, and otherwise the PTX's own. Throws
/// UnreadablePtx, and BadInput if there is no such kernel.
Program load_program(std::string_view ptx, std::string_view kernel, std::string_view source_file = {});

}  // namespace lw::emulator
