// Which lanes run next. Each has its own place in the program, and those furthest behind go first, so that they
// converge again. Clusters run one after another, unless one spins on something that a later one may do.
#include <algorithm>

#include <lanewise/emulator/machine/machine.hpp>
#include <lanewise/ptx_atoms/h100.cuh>
#include <lanewise/ptx_atoms/sm_limits.cuh>

namespace lw::emulator {
namespace {

constexpr int turn_groups = 256;
constexpr int patience = 8;  ///< Fruitless polls before lanes let others go first.
constexpr std::int64_t cluster_patience = 4096;
constexpr std::size_t most_resident_clusters = 2 * std::size_t{h100_sms};
constexpr int most_time_outs = 2000;

/// Barriers without `.aligned` let a warp's lanes arrive at different instructions.
bool gathers_anywhere(const Instruction& in) {
  return in.text.starts_with("bar.warp") || (in.text.starts_with("barrier") && !in.has("aligned"));
}

/// Narrows the active lanes, and notes where they part.
void apply_guard(Machine& m, const Instruction& in) {
  const Mask group = m.active;
  const Register& guard = m.read_control(in.guard, "decides a branch");
  for (const int lane : Lanes{group}) m.active &= (guard.value[lane] & 1) != 0 ? all_lanes : ~lane_bit(lane);
  if (m.active == 0 || m.active == group || in.opcode == nullptr) return;
  if (!in.opcode->steers && in.opcode->gather == Gather::none) return;
  for (const int lane : Lanes{group}) m.warp->threads[lane].branch = m.site;
}

}  // namespace

Run Machine::run() {
  const long long count = launch.first_cluster_only ? 1 : volume(launch.grid) / volume(launch.cluster);
  try {
    int idle_rounds = 0;
    for (std::uint32_t next = 0; next < count || !clusters_.empty();) {
      if (next < count && clusters_.size() < most_resident_clusters) {
        start_cluster(next++);
        idle_rounds = 0;
      }
      const std::uint64_t before = events;
      for (auto one = clusters_.begin(); one != clusters_.end();) {
        if (run_cluster(*one)) {
          settle_blame(*one);
          one = clusters_.erase(one);
        } else {
          ++one;
        }
      }
      idle_rounds = events == before ? idle_rounds + 1 : 0;
      if (idle_rounds > 64 && !clusters_.empty()) report_endless(clusters_.front(), true);
    }
    result.finished = true;
  } catch (const Halt&) {
    for (const Cluster& one : clusters_) settle_blame(one);
  }
  collect_stores();
  return std::move(result);
}

/// False if the cluster is spinning.
bool Machine::run_cluster(Cluster& running) {
  idle_polls_ = 0;
  std::uint64_t events_at_stall = ~events;
  for (int time_outs = 0;;) {
    bool ran = false;
    bool living = false;
    for (Block& each : running.blocks) {
      for (Warp& one : each.warps) {
        ran = run_warp(one) || ran;
        living = living || one.living != 0;
      }
    }
    if (!living) return true;
    if (running.steps > launch.step_limit) report_endless(running, false);
    if (idle_polls_ > cluster_patience && events == events_at_poll_) return false;
    if (ran) continue;
    // Nothing else can happen, so waits on mbarriers give up, in case the kernel has something else to do.
    time_outs = events == events_at_stall ? time_outs + 1 : 0;
    events_at_stall = events;
    if (time_outs > most_time_outs) report_stall(running);
    for (Block& each : running.blocks) {
      for (Warp& one : each.warps) {
        one.times_out = one.polling != 0;
        ran = ran || one.times_out;
        one.polling = 0;
      }
    }
    if (!ran) report_stall(running);
  }
}

bool Machine::run_warp(Warp& running) {
  warp = &running;
  for (int turn = 0; turn < turn_groups; ++turn) {
    if (running.parked != 0 && release_parked()) continue;
    if (running.runnable() == 0) return turn > 0;
    const Mask ready = running.runnable() & ~running.yielding;
    if (ready == 0) {
      running.yielding = 0;
      return true;
    }
    u64 best = ~u64{0};
    u64 second = best;
    Mask group = 0;
    for (const int lane : Lanes{ready}) {
      const u64 rank = (0xffffff - u64{running.threads[lane].frames.size()}) << 32 | running.pc[lane];
      if (rank < best) {
        second = std::exchange(best, rank);
        group = 0;
      }
      if (rank == best) group |= lane_bit(lane);
      if (rank > best) second = std::min(second, rank);
    }
    pc = static_cast<Site>(best);
    run_group(group, second >> 32 == best >> 32 ? static_cast<Site>(second) : no_site);
  }
  return true;
}

void Machine::enter(Warp& in, Site at, Mask lanes) {
  warp = &in;
  active = lanes;
  site = pc = at;
  if (program.line(at) != 0) return;
  const std::vector<Frame>& frames = in.threads[first_lane(lanes)].frames;
  for (std::size_t i = frames.size(); i-- > 1 && program.line(site) == 0;) site = frames[i].call;
}

/// Runs lanes that are at one place until they branch, wait or come to `meeting`, where others are.
void Machine::run_group(Mask group, Site meeting) {
  Warp& running = *warp;
  const auto move_to = [&](Mask lanes, Site to) {
    for (const int lane : Lanes{lanes}) running.pc[lane] = to;
  };
  for (Site at = pc; at != meeting; ++at) {
    const Instruction& in = program.code[at];
    enter(running, at, group);
    if (in.guard.kind == Arg::Kind::reg) apply_guard(*this, in);
    if (active == 0) continue;
    if (in.opcode == nullptr) refuse();
    const bool parks = in.opcode->gather != Gather::none && active != all_lanes;
    if (parks || in.opcode->steers) move_to(group, at + 1);
    if (parks) {
      move_to(active, at);
      running.parked |= active;
      return;
    }
    execute(in);
    if (in.opcode->steers) return;
  }
  move_to(group, meeting);
}

void Machine::execute(const Instruction& instruction) {
  ++result.instructions;
  ++cluster().steps;
  if (instruction.opcode->gather != Gather::none) {
    ++warp->time;
    for (const int lane : Lanes{active}) warp->threads[lane].met = warp->time;
  }
  const bool dumping = launch.dump_line != 0 && dumps_here();
  if (dumping) dump_before();
  instruction.opcode->run(*this, instruction);
  if (dumping) dump_after(instruction);
}

Mask Machine::lanes_needed(In in) {
  if (in.opcode->gather != Gather::mask) return in.opcode->gather == Gather::warp ? all_lanes : warp->living;
  const Register& masks = read(in.args.back());
  Mask named = 0;
  for (const int lane : Lanes{active}) named |= static_cast<Mask>(masks.value[lane]);
  return warp->living & named;
}

/// Runs one instruction whose lanes have all arrived, if there is any.
bool Machine::release_parked() {
  Warp& running = *warp;
  for (Mask rest = running.parked; rest != 0;) {
    const Site at = running.pc[first_lane(rest)];
    const Instruction& in = program.code[at];
    Mask here = running.lanes_at(at, rest);
    rest &= ~here;
    enter(running, at, here);
    const Mask needed = lanes_needed(in);
    Mask alike = 0;
    for (const int lane : Lanes{running.parked & needed & ~here}) {
      alike |= program.code[running.pc[lane]].text == in.text ? lane_bit(lane) : 0;
    }
    if ((needed & ~(here | alike)) != 0) continue;
    if (alike != 0 && in.opcode->gather == Gather::mask && !gathers_anywhere(in)) {
      refuse(in.text + " between lanes that are at different instructions");
    }
    if (alike != 0 && !gathers_anywhere(in)) continue;
    active = here |= alike;
    running.parked &= ~here;
    for (const int lane : Lanes{here}) ++running.pc[lane];
    execute(in);
    return true;
  }
  return false;
}

void Machine::poll() {
  if (std::exchange(events_at_poll_, events) != events) idle_polls_ = 0;
  if (++idle_polls_ > patience && ++warp->polls % patience == 0) warp->yielding |= active;
}

void Machine::exit_lanes(Mask lanes) {
  ++events;
  warp->living &= ~lanes;
  check_bulk_stores(lanes);
  if (warp->living != 0) return;
  warp->publish(block().exits);
  if (--block().living_warps == 0) check_visits();
  recount_barriers(*this);
}

}  // namespace lw::emulator
