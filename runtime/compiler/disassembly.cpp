#include <lanewise/runtime/compiler/disassembly.hpp>

#include <fmt/core.h>
#include <charconv>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/toolkit/requirements.hpp>
#include <lanewise/runtime/toolkit/toolkit.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/process.hpp>
#include <lanewise/support/text.hpp>

namespace lw::runtime {
namespace {

using support::trimmed;
using support::detail::between;

std::optional<int> parse_hex(std::string_view digits) {
  int value = 0;
  const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
  if (parsed.ec != std::errc{} || parsed.ptr != digits.data() + digits.size()) return std::nullopt;
  return value;
}

std::string take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text = trimmed(text.substr(word.size()));
  return std::string(word);
}

/// A line such as "/*0a30*/  @!P0 BRA `(.L_x_1) ;".
std::optional<Instruction> parse_instruction(std::string_view line) {
  const auto address = line.starts_with("/*") ? parse_hex(between(line, "/*", "*/")) : std::nullopt;
  std::string_view text = trimmed(between(line, "*/", ";"));
  if (!address || text.empty()) return std::nullopt;
  Instruction instruction{.address = *address};
  if (text.starts_with('@')) instruction.predicate = take_word(text);
  instruction.mnemonic = take_word(text);
  for (const std::string_view operand : support::detail::split(text, ',')) instruction.operands.emplace_back(operand);
  return instruction;
}

std::string_view kernel_name(std::string_view line) {
  constexpr std::string_view cuobjdump_heading = "Function : ";
  if (line.starts_with(cuobjdump_heading)) return line.substr(cuobjdump_heading.size());
  return line.starts_with(".text.") ? between(line, ".text.", ":") : std::string_view{};
}

using Labels = std::map<std::string_view, int>;

/// nvdisasm names a branch's target by a label, and cuobjdump by its address.
std::optional<int> branch_target(const Instruction& instruction, const Labels& labels) {
  if (instruction.operands.empty()) return std::nullopt;
  const std::string_view last = instruction.operands.back();
  if (!is_one_of(instruction.opcode(), "BRA", "BSSY", "CALL", "JMP")) return std::nullopt;
  if (last.starts_with("0x")) return parse_hex(last.substr(2));
  const auto label = labels.find(between(last, "`(", ")"));
  return label == labels.end() ? std::nullopt : std::optional(label->second);
}

std::optional<std::vector<std::string>> disassembler() {
  for (const auto& [program, option] : disassemblers) {
    if (const auto tool = find_tool(program)) return {{*tool, option}};
  }
  return std::nullopt;
}

std::vector<std::string> required_disassembler() {
  if (auto command = disassembler()) return std::move(*command);
  throw Unavailable(fmt::format("Reading machine code needs {}, from the CUDA Toolkit or PyPI's {}.",
                                disassemblers[0].program, disassembler_package));
}

std::string listing_of(const std::string& cubin) {
  std::vector<std::string> command = required_disassembler();
  const std::string key = "sass/" + support::fingerprint({command.front(), cubin});
  if (const auto parts = support::read_cache(key); parts && parts->size() == 1) return parts->front();
  const support::ScratchFolder folder;
  command.push_back(folder.path() / "kernel.cubin");
  support::write_file_atomically(command.back(), cubin);
  support::ProcessResult result = support::run_process(command);
  if (result.status != 0) {
    throw Unavailable(
        fmt::format("{} cannot read this machine code ({}), so put the one from the toolkit of {} first on PATH.",
                    command.front(), trimmed(result.err), compiler_version()));
  }
  support::write_cache(key, {result.out});
  return std::move(result.out);
}

}  // namespace

void require_disassembler() { required_disassembler(); }

bool can_disassemble() { return disassembler().has_value(); }

Disassembly disassemble(const Binary& binary) {
  if (binary.cubin.empty())
    throw Unavailable("This GPU is newer than the compiler, so there is no machine code to read.");
  return parse_sass(listing_of(binary.cubin));
}

Disassembly parse_sass(std::string_view listing) {
  Disassembly kernels;
  std::vector<Instruction>* current = nullptr;
  Labels labels;
  std::vector<std::string_view> unplaced;
  for (const std::string_view line : support::detail::split(listing, '\n')) {
    if (const std::string_view name = kernel_name(line); !name.empty()) {
      current = &kernels[std::string(name)];
      unplaced.clear();
    } else if (line.ends_with(':')) {
      unplaced.push_back(line.substr(0, line.size() - 1));
    } else if (auto instruction = parse_instruction(line); instruction && current != nullptr) {
      for (const std::string_view label : unplaced) labels[label] = instruction->address;
      unplaced.clear();
      current->push_back(std::move(*instruction));
    }
  }
  for (auto& [name, instructions] : kernels) {
    for (Instruction& instruction : instructions) instruction.target = branch_target(instruction, labels);
  }
  return kernels;
}

}  // namespace lw::runtime
