#include <lanewise/emulator/ptx/opcodes.hpp>

#include <algorithm>
#include <unordered_map>

#include <lanewise/emulator/ptx/constants.hpp>
#include <lanewise/emulator/ptx/declarations.hpp>
#include <lanewise/support/text.hpp>

namespace lw::emulator {
namespace {

struct Entry {
  const OpcodeRow* opcode;
  std::vector<std::string_view> takes;
};

const std::unordered_map<std::string_view, std::vector<Entry>>& table() {
  static const auto entries = [] {
    std::unordered_map<std::string_view, std::vector<Entry>> all;
    for (const auto family : {integer_opcodes(),
                              bit_opcodes(),
                              float_opcodes(),
                              comparison_opcodes(),
                              convert_opcodes(),
                              memory_opcodes(),
                              address_opcodes(),
                              fence_opcodes(),
                              tensor_map_opcodes(),
                              control_opcodes(),
                              call_opcodes(),
                              warp_opcodes(),
                              barrier_opcodes(),
                              mbarrier_opcodes(),
                              cp_async_opcodes(),
                              bulk_copy_opcodes(),
                              mma_opcodes(),
                              wgmma_opcodes(),
                              matrix_move_opcodes(),
                              wmma_opcodes(),
                              tcgen05_opcodes(),
                              tcgen05_move_opcodes(),
                              tcgen05_multiply_opcodes(),
                              launch_control_opcodes()}) {
      for (const OpcodeRow& opcode : family)
        all[opcode.name].push_back({&opcode, support::words_of(opcode.takes, ' ')});
    }
    return all;
  }();
  return entries;
}

bool matches(std::string_view pattern, std::string_view word) {
  if (pattern.ends_with('*')) return word.starts_with(pattern.substr(0, pattern.size() - 1));
  if (pattern != "int") return pattern == word;
  const auto type = scalar_named(word);
  return type && !type->is_float() && type->bits >= 8 && type->bits <= 64;
}

/// The entry with the longest name that takes all the rest of `text`.
const OpcodeRow* find_opcode(std::string_view text) {
  for (std::size_t end = text.size(); end != 0 && end != std::string_view::npos; end = text.rfind('.', end - 1)) {
    const auto found = table().find(text.substr(0, end));
    if (found == table().end()) continue;
    const std::vector<std::string_view> rest = support::words_of(text.substr(end), '.');
    for (const Entry& entry : found->second) {
      const auto is_taken = [&](std::string_view word) {
        return std::ranges::any_of(entry.takes, [&](std::string_view pattern) { return matches(pattern, word); });
      };
      if (std::ranges::all_of(rest, is_taken)) return entry.opcode;
    }
  }
  return nullptr;
}

void narrow_literals(std::vector<Arg>& args) {
  for (Arg& arg : args) {
    if (arg.is_double) arg.value = narrowed_to_f32(arg.value);
    narrow_literals(arg.items);
  }
}

}  // namespace

void decode(Instruction& instruction) {
  instruction.opcode = find_opcode(instruction.text);
  if (instruction.opcode != nullptr && std::ssize(instruction.args) < instruction.opcode->least_args) {
    instruction.opcode = nullptr;
  }
  int types = 0;
  const std::vector<std::string_view> words = support::words_of(instruction.text, '.');
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (const auto type = scalar_named(word)) {
      if (types == 0) instruction.type = *type;
      if (types++ < 2) instruction.source_type = *type;
    }
    if (const auto space = space_named(word); space && instruction.space == Space::generic) instruction.space = *space;
    const auto* const known = std::ranges::find(qualifier_names, word);
    if (known != std::end(qualifier_names)) instruction.qualifiers.set(known - std::begin(qualifier_names));
  }
  if (instruction.source_type.bits != 64) narrow_literals(instruction.args);
}

}  // namespace lw::emulator
