#include <lanewise/emulator/ptx/uses.hpp>

#include <map>
#include <set>

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::emulator {
namespace {

std::string_view name_of(const Instruction& in) { return std::string_view(in.text).substr(0, in.text.find('.')); }

void add_registers(const Arg& arg, std::vector<int>& registers) {
  if (arg.kind == Arg::Kind::reg) registers.push_back(arg.index);
  for (const Arg& item : arg.items) add_registers(item, registers);
}

/// By register, the instructions that have it after their first operand.
using Readers = std::multimap<int, const Instruction*>;

/// Follows a result through registers, whatever the order of the instructions.
Use use_of(const Instruction& source, const Readers& readers) {
  std::vector<int> waiting;
  add_registers(source.args[0], waiting);
  std::set<int> reached;
  Use use = Use::other;
  while (!waiting.empty()) {
    const int reg = waiting.back();
    waiting.pop_back();
    if (!reached.insert(reg).second) continue;
    for (auto [reader, end] = readers.equal_range(reg); reader != end; ++reader) {
      const Instruction& in = *reader->second;
      const std::string_view name = name_of(in);
      // A value that goes to the stack, or to a function, may be tested there.
      const bool escapes = name == "st" && is_one_of(in.space, Space::local, Space::param);
      if (escapes || is_one_of(name, "setp", "set")) return Use::tested;
      if (is_one_of(name, "add", "sub", "mul", "mad", "fma", "div", "min", "max")) use = Use::computed;
      if (!is_one_of(name, "st", "red", "ld", "atom")) add_registers(in.args[0], waiting);
    }
  }
  return use;
}

}  // namespace

void find_uses(Program& program) {
  std::vector<Instruction*> sources;
  for (Instruction& in : program.code) {
    if (in.opcode != nullptr && ((name_of(in) == "ld" && in.has("volatile")) || in.has("cas"))) sources.push_back(&in);
  }
  if (sources.empty()) return;
  Readers readers;
  for (const Instruction& in : program.code) {
    std::vector<int> registers;
    for (std::size_t i = 1; i < in.args.size(); ++i) add_registers(in.args[i], registers);
    for (const int reg : registers) readers.emplace(reg, &in);
  }
  for (Instruction* in : sources) in->use = use_of(*in, readers);
}

}  // namespace lw::emulator
