// Branches, exits and pauses.
#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

void jump(Machine& m, const Arg& label, Mask lanes) {
  if (label.kind != Arg::Kind::label) m.refuse("a branch to anything but a label");
  const auto target = static_cast<Site>(label.value);
  for (const int lane : Lanes{lanes}) m.warp->pc[lane] = target;
  // Of the loops still turning late in the budget, the outermost is the one that does not end.
  RunningCluster& cluster = m.cluster();
  if (target > m.pc || cluster.steps < m.launch.step_limit / 2) return;
  if (cluster.widest_loop == no_site || m.pc - target > cluster.widest_span) {
    cluster.widest_loop = m.site;
    cluster.widest_span = m.pc - target;
  }
}

void branch(Machine& m, In in) { jump(m, in.args[0], m.active); }

void branch_by_index(Machine& m, In in) {
  const Register& index = m.read_control(in.args[0], "decides a branch");
  if (in.args[1].kind != Arg::Kind::label) m.refuse();
  const std::vector<Arg>& targets = m.program.code[in.args[1].value].args;
  for (const int lane : Lanes{m.active}) {
    if (index.value[lane] >= targets.size())
      m.halt(FindingKind::out_of_bounds, m.who(lane) + " branches beyond the end of a table.");
    jump(m, targets[index.value[lane]], lane_bit(lane));
  }
}

void stop(Machine& m, In) { m.exit_lanes(m.active); }
void trap(Machine& m, In) {
  m.halt(FindingKind::wrong_result, m.who(first_lane(m.active)) + " traps, which ends the kernel.");
}
void sleep(Machine& m, In) { m.poll(); }
void wait_for_previous_grid(Machine& m, In) { m.warp->clock.raise(Clock::previous_grid, {.seen = 1}); }

/// Registers pass through a pool of the block's, which starts empty. A warp that asks for more waits for them.
void set_register_count(Machine& m, In in) {
  if (m.program.entry_registers == 0) return;
  Warp& warp = *m.warp;
  const auto wanted = static_cast<int>(in.args[0].value);
  const int held = warp.register_count != 0 ? warp.register_count : m.program.entry_registers;
  if (in.has("inc") ? wanted < held : wanted > held) {
    m.halt(FindingKind::illegal_form,
           fmt::format("warp {} has {} registers a thread, so {} cannot make them {}. Use setmaxnreg.{}.", warp.index,
                       held, in.text, wanted, in.has("inc") ? "dec" : "inc"));
  }
  warp.register_count = wanted;
  m.block().spare_registers += std::max(0, held - wanted);
  warp.registers_lacking = std::max(0, wanted - held);
  if (warp.registers_lacking != 0) warp.blocked = m.active;
  for (Warp& one : m.block().warps) {
    if (one.registers_lacking == 0 || one.registers_lacking > m.block().spare_registers) continue;
    m.block().spare_registers -= std::exchange(one.registers_lacking, 0);
    one.blocked = 0;
  }
}

constexpr OpcodeRow control_table[] = {
    {"bra", branch, 1, "uni", Gather::none, true},
    {"brx.idx", branch_by_index, 2, "uni", Gather::none, true},
    {"exit", stop, 0, "", Gather::none, true},
    {"trap", trap},
    {"brkpt", trap},
    {"nanosleep", sleep, 1, "u32"},
    {"branchtargets", nothing},
    {"pmevent", nothing, 0, "mask"},
    {"griddepcontrol.launch_dependents", nothing},
    {"griddepcontrol.wait", wait_for_previous_grid},
    {"setmaxnreg", set_register_count, 1, "inc dec sync aligned u32", Gather::warp, true},
};

}  // namespace

std::span<const OpcodeRow> control_opcodes() { return control_table; }

}  // namespace lw::emulator
