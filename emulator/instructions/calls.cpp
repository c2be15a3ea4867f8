// Calls and returns.
#include <algorithm>
#include <cstring>

#include <lanewise/emulator/instructions/printf.hpp>
#include <lanewise/emulator/machine/machine.hpp>
#include <lanewise/emulator/ptx/symbols.hpp>

namespace lw::emulator {
namespace {

constexpr std::size_t most_frames = 1024;
static_assert(Page::bytes % Function::frame_granule == 0, "A granule of a frame lies within one page.");

/// The bytes of one argument or result.
struct Passed {
  std::vector<std::uint8_t> bytes;
  std::vector<Origin> origins;

  [[nodiscard]] u64 value() const {
    u64 result = 0;
    std::memcpy(&result, bytes.data(), std::min(bytes.size(), sizeof result));
    return result;
  }
};

/// Unset bytes travel as they are, so that they are blamed on the line that reads them.
Passed take(Machine& m, const Arg& arg, int lane) {
  const std::size_t size = std::max(1, (arg.bits + 7) / 8);
  Passed passed{std::vector<std::uint8_t>(size), std::vector<Origin>(size)};
  Thread& thread = m.warp->threads[lane];
  if (arg.kind == Arg::Kind::frame) {
    for (std::size_t i = 0, at = thread.frames.back().base + arg.value; i < size && at < thread.stack.bytes.size();
         ++i, ++at) {
      passed.bytes[i] = thread.stack.bytes[at];
      passed.origins[i] = m.origin_at(thread.stack, at);
    }
  } else {
    const Register& source = m.read(arg);
    std::memcpy(passed.bytes.data(), &source.value[lane], std::min<std::size_t>(size, 8));
    std::copy_n(source.origins(lane).begin(), std::min<std::size_t>(size, 8), passed.origins.begin());
  }
  return passed;
}

void give(Machine& m, const Arg& arg, int lane, const Passed& passed) {
  if (arg.kind == Arg::Kind::frame) {
    const std::size_t size = std::min<std::size_t>(passed.bytes.size(), arg.bits / 8);
    const MemoryPlace to = m.locate(Space::local, m.warp->threads[lane].frames.back().base + arg.value, lane, size, 1);
    return m.store(to, size, passed.bytes.data(), passed.origins.data(), m.agent(lane));
  }
  Origins origins{};
  std::copy_n(passed.origins.begin(), std::min<std::size_t>(passed.origins.size(), 8), origins.begin());
  m.write(arg).set(lane, passed.value(), origins);
}

void call_builtin(Machine& m, const Function& callee, const std::vector<Passed>& arguments, const Arg* results,
                  int lane) {
  if (callee.name == "__assertfail" && !arguments.empty()) {
    m.halt(FindingKind::wrong_result,
           fmt::format("{} fails the assertion `{}`.", m.who(lane), read_string(m, arguments[0].value(), lane)));
  }
  if (callee.name != "vprintf" || arguments.size() != 2) m.refuse("the function " + plain_name(callee.name));
  const auto taken = static_cast<std::uint8_t>(print(m, arguments[0].value(), arguments[1].value(), lane));
  if (results != nullptr && !results->items.empty()) give(m, results->items[0], lane, {{taken, 0, 0, 0}, {0, 0, 0, 0}});
}

void push_frame(Machine& m, int function, int lane) {
  Thread& thread = m.warp->threads[lane];
  const Function& callee = m.program.functions[function];
  if (thread.frames.size() >= most_frames) {
    m.halt(FindingKind::out_of_bounds, fmt::format("{} overflows its stack, {} calls deep.", m.who(lane), most_frames));
  }
  Frame frame{m.pc, function, thread.stack.bytes.size()};
  const bool recursive = std::ranges::find(thread.frames, function, &Frame::function) != thread.frames.end();
  for (int i = callee.first_register; recursive && i < callee.end_register; ++i) {
    frame.saved.emplace_back(m.warp->registers[i].value[lane], m.warp->registers[i].origins(lane));
  }
  thread.stack.bytes.resize(frame.base + callee.frame_bytes);
  for (std::size_t at = frame.base; at < thread.stack.bytes.size(); at += Function::frame_granule) {
    std::fill_n(&m.origin_at(thread.stack, at), Function::frame_granule, origin::unwritten);
  }
  thread.frames.push_back(std::move(frame));
  m.warp->pc[lane] = callee.entry;
}

const Arg* list_at(In in, std::size_t index) {
  return index < in.args.size() && in.args[index].kind == Arg::Kind::list ? &in.args[index] : nullptr;
}

void call(Machine& m, In in) {
  const Arg* results = list_at(in, 0);
  const std::size_t name_at = results != nullptr ? 1 : 0;
  const Arg* given = list_at(in, name_at + 1);
  if (name_at >= in.args.size()) m.refuse();
  const auto targets = m.read_control(in.args[name_at], "is called").value;
  m.cluster().steps += 32;
  for (const int lane : Lanes{m.active}) {
    m.active = lane_bit(lane);
    const u64 function = targets[lane] - code_window;
    if (function >= m.program.functions.size())
      m.halt(FindingKind::out_of_bounds, m.who(lane) + " calls through a pointer to no function.");
    const Function& callee = m.program.functions[function];
    std::vector<Passed> arguments;
    for (std::size_t i = 0; given != nullptr && i < given->items.size(); ++i)
      arguments.push_back(take(m, given->items[i], lane));
    if (callee.entry == no_site) {
      call_builtin(m, callee, arguments, results, lane);
      continue;
    }
    push_frame(m, static_cast<int>(function), lane);
    for (std::size_t i = 0; i < std::min(arguments.size(), callee.parameters.size()); ++i)
      give(m, callee.parameters[i], lane, arguments[i]);
  }
}

void leave(Machine& m, In) {
  if (m.warp->threads[first_lane(m.active)].frames.size() == 1) return m.exit_lanes(m.active);
  for (const int lane : Lanes{m.active}) {
    m.active = lane_bit(lane);
    Thread& thread = m.warp->threads[lane];
    const Function& callee = m.program.functions[thread.frames.back().function];
    std::vector<Passed> values;
    for (const Arg& result : callee.results) values.push_back(take(m, result, lane));
    const Frame frame = std::move(thread.frames.back());
    thread.frames.pop_back();
    thread.stack.bytes.resize(frame.base);
    for (std::size_t i = 0; i < frame.saved.size(); ++i) {
      m.warp->registers[callee.first_register + i].set(lane, frame.saved[i].first, frame.saved[i].second);
    }
    const Arg* results = list_at(m.program.code[frame.call], 0);
    for (std::size_t i = 0; results != nullptr && i < std::min(values.size(), results->items.size()); ++i)
      give(m, results->items[i], lane, values[i]);
    m.warp->pc[lane] = frame.call + 1;
  }
}

constexpr OpcodeRow call_table[] = {
    {"call", call, 1, "uni", Gather::none, true},
    {"ret", leave, 0, "uni", Gather::none, true},
};

}  // namespace

std::span<const OpcodeRow> call_opcodes() { return call_table; }

}  // namespace lw::emulator
