// Explaining a kernel that cannot end.
#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

[[noreturn]] void explain_parked(Machine& m, Warp& warp) {
  const Site at = warp.pc[first_lane(warp.parked)];
  const Mask here = warp.lanes_at(at, warp.parked);
  m.enter(warp, at, here);
  const Instruction& in = m.program.code[at];
  const Mask absent = m.lanes_needed(in) & ~here;
  const int other = first_lane(absent);
  const Site instruction = m.site;
  std::string why = "Move it out of the condition, and guard only the loads and stores.";
  if (warp.index * warp_lanes + other >= volume(m.launch.block)) {
    why = fmt::format("The block has {} threads: launch whole warps.", volume(m.launch.block));
  } else if (const Site branch = warp.threads[other].branch; branch != no_site) {
    why = fmt::format("They part at {}. {}", m.line_text(branch), why);
    m.site = branch;
  }
  m.halt(FindingKind::divergence,
         fmt::format("{} at {} needs {} of warp {} too, but only {} can reach it. {}", in.opcode->name,
                     m.line_text(instruction), lanes_text(absent), warp.index, lanes_text(here), why),
         {instruction});
}

/// Enters the first lane that waits on an mbarrier, and finds the barrier.
MemoryPlace enter_polling(Machine& m, Warp& warp) {
  const int lane = first_lane(warp.polling);
  m.enter(warp, warp.pc[lane], lane_bit(lane));
  const Instruction& in = m.program.code[m.pc];
  return locate_mbarrier(m, in.space, m.uniform(in.args[1]), lane);
}

[[noreturn]] void explain_polling(Machine& m, Warp& warp) {
  const int lane = first_lane(warp.polling);
  const MemoryPlace place = enter_polling(m, warp);
  const Mbarrier& barrier = mbarrier_at(m, place, lane);
  std::string why = fmt::format(
      "Phase {} still lacks {} of its {} arrivals. Check the count that {} gives it, and the parity.",
      barrier.phase - barrier.first_phase, barrier.pending, barrier.expected, m.line_text(barrier.init.site));
  if (barrier.bytes != 0) {
    // The count of bytes is mostly an argument of a helper, so the line to edit is the helper's caller.
    std::string place;
    if (barrier.announced != no_site) {
      const Location& at = m.program.location(barrier.announced);
      place = " at " + (at.callers.empty() ? m.line_text(barrier.announced) : fmt::format("line {}", at.callers[0]));
    }
    why = fmt::format("Copies delivered {} bytes {} than expect_tx announced{}: make the two agree.",
                      std::abs(barrier.bytes), barrier.bytes > 0 ? "fewer" : "more", place);
  }
  m.halt(FindingKind::divergence,
         fmt::format("deadlock: {} waits at {} for the mbarrier at {}, and no thread can go on. {}", m.who(lane),
                     m.line_text(m.site), m.place_text(place), why),
         {barrier.init.site});
}

[[noreturn]] void explain_blocked(Machine& m, Warp& warp) {
  m.enter(warp, warp.pc[first_lane(warp.blocked)] - 1, warp.blocked);
  std::vector<Site> related;
  std::string others;
  for (const Warp& other : warp.block->warps) {
    const Site at = other.blocked == 0 ? no_site : other.pc[first_lane(other.blocked)] - 1;
    if (at == m.pc || !others.empty()) continue;
    others = fmt::format(" Warp {} {}.", other.index, at == no_site ? "has exited" : "waits at " + m.line_text(at));
    related.push_back(at);
  }
  const bool wgmma = warp.wgmma != no_site;
  m.halt(FindingKind::divergence,
         fmt::format("deadlock: warp {} waits at {} for threads that never arrive.{} {}", warp.index,
                     m.line_text(m.site), others,
                     wgmma ? "All four warps of a warpgroup, from a multiple of 128 threads on, must run each wgmma."
                           : "Every thread that a barrier counts must reach it, equally often."),
         related);
}

[[noreturn]] void explain_registers(Machine& m, Warp& warp) {
  m.enter(warp, warp.pc[first_lane(warp.blocked)] - 1, warp.blocked);
  const int warps = static_cast<int>(warp.block->warps.size());
  m.halt(FindingKind::divergence,
         fmt::format("deadlock: warp {} waits at {} for {} more registers a thread, which no other warp gives up. The "
                     "block starts with {} for each thread, so the counts of its {} warps must add up to at most {}. "
                     "Ask for fewer, or free more with setmaxnreg.dec.",
                     warp.index, m.line_text(m.site), warp.registers_lacking, m.program.entry_registers, warps,
                     warps * m.program.entry_registers));
}

/// How likely a warp's wait is to be the cause of the others'. 0 if it does not wait.
int suspicion(Machine& m, Warp& warp) {
  if (warp.registers_lacking != 0) return 6;
  if (warp.parked != 0 && (warp.polling | warp.blocked) == 0) return 5;
  if (warp.polling != 0) return mbarrier_at(m, enter_polling(m, warp), first_lane(warp.polling)).bytes != 0 ? 4 : 3;
  return warp.blocked != 0 ? 1 : 0;
}

}  // namespace

void Machine::report_stall(RunningCluster& stalled) {
  Warp* chosen = &stalled.blocks[0].warps[0];
  int most = 0;
  for (Block& each : stalled.blocks) {
    for (Warp& one : each.warps) {
      if (const int score = suspicion(*this, one); score > most) std::tie(chosen, most) = std::pair(&one, score);
    }
  }
  if (chosen->registers_lacking != 0) explain_registers(*this, *chosen);
  if (chosen->polling != 0) explain_polling(*this, *chosen);
  if (chosen->blocked != 0) explain_blocked(*this, *chosen);
  explain_parked(*this, *chosen);
}

void Machine::report_endless(RunningCluster& running, bool spinning) {
  if (!spinning && (running.widest_loop == no_site || result.last_progress > launch.step_limit / 2)) {
    result.limit = fmt::format("A block was still making progress after {} steps: raise {}, or try a smaller problem.",
                               launch.step_limit, launch.wording.step_limit);
    throw Halt{};
  }
  for (Block& each : running.blocks) {
    for (Warp& one : each.warps) {
      if (spinning && one.registers_lacking != 0) explain_registers(*this, one);
    }
    for (Warp& one : each.warps) {
      if (one.runnable() == 0) continue;
      const int lane = first_lane(one.runnable());
      enter(one, spinning || running.widest_loop == no_site ? one.pc[lane] : running.widest_loop, lane_bit(lane));
      halt(FindingKind::divergence,
           spinning
               ? fmt::format("deadlock: {} spins at {} on memory that no thread will change.", who(lane),
                             line_text(site))
               : fmt::format("the loop at {} has not ended after {} steps of one block. Check its condition; if it "
                             "is only long, raise {} or try a smaller problem.",
                             line_text(site), launch.step_limit, launch.wording.step_limit));
    }
  }
  // A wait on an mbarrier that sleeps between its tries looks like a spin.
  if (spinning) report_stall(running);
  halt(FindingKind::divergence, fmt::format("the kernel is still running at {} after {} steps of one block. If it is "
                                            "only long, raise {}.",
                                            line_text(site), launch.step_limit, launch.wording.step_limit));
}

}  // namespace lw::emulator
