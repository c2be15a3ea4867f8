#include <lanewise/emulator/ptx/program.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <charconv>
#include <ranges>
#include <unordered_map>

#include <lanewise/emulator/ptx/constants.hpp>
#include <lanewise/emulator/ptx/declarations.hpp>
#include <lanewise/emulator/ptx/line_table.hpp>
#include <lanewise/emulator/ptx/opcodes.hpp>
#include <lanewise/emulator/ptx/uses.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/sm_limits.cuh>
#include <lanewise/support/text.hpp>

namespace lw::emulator {
namespace {

using Kind = Arg::Kind;

constexpr std::size_t largest_frame = std::size_t{512} << 10;
constexpr std::size_t longest_opcode = 512;
/// A range of registers holds at most 2^30.
constexpr std::size_t most_register_digits = 10;

/// What follows `.target`. Its number is 0 if that is no architecture.
Arch read_target(Tokens& tokens) {
  Arch target;
  const std::string_view word = tokens.take();
  if (word.starts_with("sm_")) std::from_chars(word.begin() + 3, word.end(), target.sm);
  return target;
}

struct Scope {
  struct Range {
    int count = 0;
    int bits = 0;
  };
  struct Use {
    std::string_view name;
    std::size_t instruction = 0;
    std::size_t arg = 0;
  };
  std::unordered_map<std::string_view, Arg> names;
  std::unordered_map<std::string_view, Range> ranges;  ///< Such as %r<20>. Registers are numbered on first use.
  std::unordered_map<std::string_view, Arg> labels;
  std::vector<Use> label_uses;
};

/// Lists a module's names first, and then reads only the functions that the kernel reaches.
class Loader {
 public:
  Loader(std::string_view ptx, std::string_view source_file) : tokens_(ptx), lines_(source_file), scopes_(1) {
    while (!tokens_.done()) read_top_level();
  }

  std::vector<std::string> kernels;

  std::vector<Variable> variables() && { return std::move(program_.variables); }

  Program load(std::string_view kernel) {
    if (std::ranges::find(kernels, kernel) == kernels.end())
      throw BadInput(fmt::format("no kernel is named {}.", kernel));
    program_.kernel = resolve(kernel)->index;
    while (!wanted_.empty()) {
      const int index = wanted_.back();
      wanted_.pop_back();
      if (headers_[index] != 0 && program_.functions[index].entry == no_site) read_function(index);
    }
    program_.entry_registers = entry_registers();
    return std::move(program_);
  }

 private:
  /// The most that the launch bounds allow, unless no setmaxnreg names so many.
  [[nodiscard]] int entry_registers() const {
    constexpr int granule = 8;
    const long long threads = std::max(volume(program_.required_block), volume(program_.largest_block));
    long long allowed = most_registers_;
    if (allowed == 0 && threads > 0 && threads <= most_block_threads && least_blocks_ > 0) {
      // Each quarter of an SM has its own registers, so warps count in fours.
      allowed = SmLimits::registers /
                round_up<long long>(round_up<long long>(threads, warp_lanes) * least_blocks_, warpgroup_lanes);
    }
    long long named = 0;
    for (const Instruction& in : program_.code) {
      if (in.text.starts_with("setmaxnreg") && !in.args.empty())
        named = std::max<long long>(named, static_cast<std::uint16_t>(in.args[0].value));
    }
    return static_cast<int>(std::min(allowed / granule * granule, named));
  }

  void read_top_level() {
    const std::size_t start = tokens_.position;
    const std::string_view word = tokens_.take();
    if (word == ".file") return lines_.read_file(tokens_);
    if (word == ".entry" || word == ".func") return list_function(start, word == ".entry");
    if (word == ".target") {
      program_.target = read_target(tokens_);
    } else if (word == ".section") {
      while (tokens_.peek() != "{") tokens_.take();
      tokens_.skip_braces();
    } else if (word == ".address_size" && tokens_.take() != "64") {
      throw Unavailable("the emulator runs only PTX with 64-bit addresses.");
    } else if (const auto space = word.starts_with('.') ? space_named(word.substr(1)) : std::nullopt) {
      if (tokens_.peek().ends_with("ref")) return tokens_.skip_past(";");
      declare(*space, true);
    }
  }

  void list_function(std::size_t start, bool is_kernel) {
    if (tokens_.accept(".attribute")) tokens_.skip_past(")");
    if (tokens_.accept("(")) tokens_.skip_past(")");
    const std::string_view name = tokens_.take();
    const auto [entry, is_new] =
        scopes_[0].names.try_emplace(name, Arg{.kind = Kind::function, .index = static_cast<int>(headers_.size())});
    if (entry->second.kind != Kind::function) tokens_.fail(std::string(name) + " is declared twice");
    if (is_new) {
      program_.functions.push_back({std::string(name)});
      headers_.push_back(0);
    }
    while (tokens_.peek() != "{" && tokens_.peek() != ";") {
      if (tokens_.take() == ".pragma") tokens_.skip_past(";");
    }
    if (tokens_.accept(";")) return;
    tokens_.skip_braces();
    headers_[entry->second.index] = start + 1;
    if (is_kernel) kernels.emplace_back(name);
  }

  Arg add_register(std::string_view name, int bits) {
    program_.register_names.emplace_back(name);
    return {.kind = Kind::reg, .bits = bits, .index = static_cast<int>(program_.register_names.size()) - 1};
  }

  Arg declare_registers(bool many) {
    const Variable attributes = read_attributes(tokens_, Space::generic);
    if (attributes.bytes > 8 && attributes.type.bits <= 64) {
      throw Unavailable(fmt::format("line {} of the PTX: the emulator lacks vector registers.", tokens_.line()));
    }
    Arg last;
    do {
      const std::string_view name = tokens_.take();
      if (tokens_.accept("<")) {
        scopes_.back().ranges[name] = {read_small_number(tokens_), attributes.type.bits};
        tokens_.expect(">");
      } else {
        last = scopes_.back().names[name] = add_register(name, attributes.type.bits);
      }
    } while (many && tokens_.accept(","));
    return last;
  }

  /// Local memory, and every parameter but the kernel's, lies in its function's frame.
  Arg declare(Space space, bool many, bool of_kernel = false) {
    const Variable attributes = read_attributes(tokens_, space);
    Arg arg;
    do {
      const std::string_view name = tokens_.peek();
      Variable variable = read_variable(tokens_, attributes, [&](std::string_view other) {
        const auto found = resolve(other);
        if (!found) tokens_.fail(support::excerpt(other) + " is not declared");
        if (!is_one_of(found->kind, Kind::variable, Kind::function))
          tokens_.fail(support::excerpt(other) + " has no fixed address");
        return *found;
      });
      if (space == Space::local || (space == Space::param && !of_kernel)) {
        frame_top_ = round_up(frame_top_, variable.alignment);
        if (frame_top_ + variable.bytes > largest_frame) {
          tokens_.fail(fmt::format("a thread has at most {} KiB of local memory", largest_frame >> 10));
        }
        arg = {.kind = Kind::frame, .bits = static_cast<int>(8 * variable.bytes), .value = frame_top_};
        frame_top_ += variable.bytes;
        frame_bytes_ = std::max(frame_bytes_, frame_top_);
      } else {
        arg = {.kind = Kind::variable, .index = static_cast<int>(program_.variables.size())};
        program_.variables.push_back(std::move(variable));
      }
      Arg& declared = scopes_.back().names[name];
      if (declared.kind == Kind::function) tokens_.fail(support::excerpt(name) + " is declared twice");
      declared = arg;
    } while (many && tokens_.accept(","));
    return arg;
  }

  std::optional<Arg> resolve(std::string_view name) {
    const std::size_t digits =
        std::max(name.find_last_not_of("0123456789") + 1, name.size() - std::min(name.size(), most_register_digits));
    for (Scope& scope : std::views::reverse(scopes_)) {
      if (const auto found = scope.names.find(name); found != scope.names.end()) {
        const Arg& arg = found->second;
        if (arg.kind == Kind::function) wanted_.push_back(arg.index);
        if (arg.kind == Kind::variable) program_.variables[arg.index].used = true;
        return arg;
      }
      for (std::size_t end = digits; end < name.size(); ++end) {
        const auto range = scope.ranges.find(name.substr(0, end));
        if (range != scope.ranges.end()) return scope.names[name] = add_register(name, range->second.bits);
      }
    }
    return std::nullopt;
  }

  std::vector<Arg> read_parameters(bool of_kernel) {
    std::vector<Arg> list;
    if (!tokens_.accept("(")) return list;
    while (!tokens_.accept(")")) {
      if (of_kernel && tokens_.peek() == ".reg") tokens_.fail("a kernel's parameters must be .param");
      list.push_back(tokens_.take() == ".reg" ? declare_registers(false) : declare(Space::param, false, of_kernel));
      tokens_.accept(",");
    }
    return list;
  }

  void read_launch_bounds() {
    while (tokens_.peek() != "{") {
      const std::string_view word = tokens_.take();
      if (word == ".maxnreg") most_registers_ = read_small_number(tokens_);
      if (word == ".minnctapersm") least_blocks_ = read_small_number(tokens_);
      Dim3* size = word == ".reqntid"             ? &program_.required_block
                   : word == ".maxntid"           ? &program_.largest_block
                   : word == ".reqnctapercluster" ? &program_.cluster
                                                  : nullptr;
      if (size == nullptr) continue;
      for (int axis = 0; axis < 3; ++axis)
        (*size)[axis] = axis == 0 || tokens_.accept(",") ? read_small_number(tokens_) : 1;
    }
  }

  void read_function(int index) {
    Function& function = program_.functions[index];
    in_kernel_ = index == program_.kernel;
    tokens_.position = headers_[index];
    frame_top_ = frame_bytes_ = 0;
    lines_.start_function();
    scopes_.emplace_back();
    function.entry = program_.code.size();
    function.first_register = static_cast<int>(program_.register_names.size());
    function.results = read_parameters(false);
    tokens_.take();
    function.parameters = read_parameters(in_kernel_);
    if (in_kernel_) {
      for (const Arg& parameter : function.parameters) program_.parameters.push_back(parameter.index);
      read_launch_bounds();
    }
    tokens_.skip_past("{");
    read_block();
    add_instruction({.text = "ret"}, tokens_.line());
    if (!scopes_.back().label_uses.empty()) {
      const Scope::Use& use = scopes_.back().label_uses[0];
      throw UnreadablePtx(fmt::format("line {} of the PTX uses {}, which is not declared.",
                                      program_.code[use.instruction].ptx_line, support::excerpt(use.name)));
    }
    scopes_.pop_back();
    function.end_register = static_cast<int>(program_.register_names.size());
    function.frame_bytes = round_up(frame_bytes_, Function::frame_granule);
  }

  void read_block() {
    if (scopes_.size() > 200) tokens_.fail("braces are nested too deeply");
    const std::size_t frame_before = frame_top_;
    scopes_.emplace_back();
    while (!tokens_.accept("}")) read_statement();
    const Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    frame_top_ = frame_before;
    for (const Scope::Use& use : scope.label_uses) {
      const auto label = scope.labels.find(use.name);
      if (label == scope.labels.end()) {
        scopes_.back().label_uses.push_back(use);
      } else {
        program_.code[use.instruction].args.at(use.arg) = label->second;
      }
    }
  }

  void read_statement() {
    if (tokens_.accept(";")) return;
    if (tokens_.accept("{")) return read_block();
    if (tokens_.accept(".loc")) return lines_.read_loc(tokens_);
    if (tokens_.peek(1) == ":") return read_label();
    if (!tokens_.peek().starts_with('.')) return read_instruction();
    const std::string_view word = tokens_.take().substr(1);
    if (word == "reg") declare_registers(true);
    if (const auto space = space_named(word)) declare(*space, true);
    tokens_.skip_past(";");
  }

  /// A table of branch targets is kept as an instruction that does nothing, whose operands are its labels.
  void read_label() {
    scopes_.back().labels[tokens_.take()] = {.kind = Kind::label, .value = program_.code.size()};
    tokens_.expect(":");
    if (tokens_.accept(".branchtargets")) read_operands({.text = "branchtargets"}, tokens_.line());
  }

  void read_instruction() {
    const int line = tokens_.line();
    Instruction instruction;
    if (tokens_.accept("@")) {
      instruction.guard = read_arg(0, 1);
      if (instruction.guard.kind != Kind::reg) tokens_.fail("a guard must be a predicate register");
    }
    if (!tokens_.at_name()) tokens_.fail(support::excerpt(tokens_.peek()) + " is not an instruction");
    instruction.text = tokens_.take();
    while (tokens_.peek().starts_with('.')) instruction.text += tokens_.take();
    if (instruction.text.size() > longest_opcode) {
      tokens_.fail(fmt::format("an opcode is longer than the limit of {} characters", longest_opcode));
    }
    read_operands(std::move(instruction), line);
  }

  void read_operands(Instruction instruction, int line) {
    in_call_ = instruction.text.starts_with("call");
    while (!tokens_.accept(";")) {
      if (!instruction.args.empty()) tokens_.expect(",");
      instruction.args.push_back(read_arg(instruction.args.size(), 0));
      if (tokens_.accept("|")) {
        const Arg second = read_arg(0, 1);
        if (second.kind == Kind::reg) instruction.args.back().predicate = second.index;
      }
    }
    add_instruction(std::move(instruction), line);
  }

  void add_instruction(Instruction instruction, int line) {
    instruction.ptx_line = line;
    instruction.location = lines_.locate(program_.locations, line, in_kernel_);
    decode(instruction);
    program_.code.push_back(std::move(instruction));
  }

  Arg read_list(std::string_view close, int depth) {
    Arg list{.kind = Kind::list};
    while (!tokens_.accept(close)) {
      if (!list.items.empty()) tokens_.expect(",");
      list.items.push_back(read_arg(0, depth + 1));
    }
    return list;
  }

  Arg read_arg(std::size_t position, int depth) {
    if (depth > 3) tokens_.fail("an operand is nested too deeply");
    if (tokens_.accept("{")) return read_list("}", depth);
    if (in_call_ && tokens_.accept("(")) return read_list(")", depth);
    if (tokens_.accept("_")) return {};
    if (tokens_.accept("[")) {
      Arg address = read_arg(position, depth + 1);
      while (tokens_.accept(",")) address.items = read_arg(position, depth + 1).items;
      tokens_.expect("]");
      return address;
    }
    const std::size_t start = tokens_.position;
    const bool negated = tokens_.accept("!");
    Arg arg{.kind = Kind::immediate};
    if (tokens_.at_name() && tokens_.peek() != "WARP_SZ") {
      arg = read_name(position, depth);
      if (tokens_.peek() == "+" || tokens_.peek() == "-") arg.value += read_constant(tokens_);
      if (arg.kind == Kind::variable && tokens_.accept("[")) {
        arg.value += read_constant(tokens_) * program_.variables[arg.index].type.bytes();
        tokens_.expect("]");
      }
      arg.negated = negated;
    } else {
      tokens_.position = start;
      arg.value = read_constant(tokens_, &arg.is_double);
    }
    return arg;
  }

  Arg read_name(std::size_t position, int depth) {
    const std::string_view name = tokens_.take();
    const std::optional<Arg> found = resolve(name);
    // Of what may follow a name, only a special register's axis is known. Anything else is refused when it is read.
    if ((found || !name.starts_with('%')) && !tokens_.peek().starts_with('.')) {
      if (found) return *found;
      if (depth > 0) tokens_.fail(support::excerpt(name) + " is not declared");
      scopes_.back().label_uses.push_back({name, program_.code.size(), position});
      return {};
    }
    std::string special(name);
    while (tokens_.peek().starts_with('.')) special += tokens_.take();
    program_.special_names.push_back(std::move(special));
    return {.kind = Kind::special, .index = static_cast<int>(program_.special_names.size()) - 1};
  }

  Tokens tokens_;
  LineTable lines_;
  Program program_;
  std::vector<Scope> scopes_;
  std::vector<std::size_t> headers_;  ///< Where each function's definition starts, or 0.
  std::vector<int> wanted_;
  std::size_t frame_top_ = 0;
  std::size_t frame_bytes_ = 0;
  int most_registers_ = 0;
  int least_blocks_ = 0;  ///< On an SM.
  bool in_kernel_ = false;
  bool in_call_ = false;
};

}  // namespace

bool Program::uses(std::string_view opcode_prefix) const {
  return std::ranges::any_of(code, [&](const Instruction& one) { return one.text.starts_with(opcode_prefix); });
}

std::optional<Arch> target_of(std::string_view ptx) {
  for (Tokens tokens(ptx); !tokens.done();) {
    if (tokens.take() == ".target" && tokens.peek().starts_with("sm_")) return read_target(tokens);
  }
  return std::nullopt;
}

std::vector<std::string> kernel_names(std::string_view ptx) { return Loader(ptx, {}).kernels; }

std::vector<Variable> module_variables(std::string_view ptx) { return Loader(ptx, {}).variables(); }

Program load_program(std::string_view ptx, std::string_view kernel, std::string_view source_file) {
  Program program = Loader(ptx, source_file).load(kernel);
  find_uses(program);
  return program;
}

}  // namespace lw::emulator
