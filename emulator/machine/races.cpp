// Races and missing waits, found by happens-before and so whatever order the warps ran in.
#include <ranges>

#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

constexpr std::size_t most_suspect_reads = 1 << 18;
/// A shorter history is not worth pruning.
constexpr std::size_t short_history = 16;

void split_cells(Page& page, int shift) {
  std::vector<MemoryCell> finer(Page::bytes >> shift);
  std::vector<History> histories;
  for (std::size_t i = 0; i < finer.size(); ++i) {
    MemoryCell& cell = finer[i] = page.cells[i >> (page.cell_shift - shift)];
    if (cell.earlier == 0) continue;
    histories.push_back(page.histories[cell.earlier - 1]);
    cell.earlier = histories.size();
  }
  page.histories = std::move(histories);
  page.cells = std::move(finer);
  page.cell_shift = shift;
}

template <class Visit>
void each_cell(Machine& m, const MemoryPlace& place, std::size_t count, Visit visit) {
  const int shift = std::countr_zero(place.offset | count | 16);
  for (std::size_t at = place.offset; at < place.offset + count;) {
    Page& page = m.page(*place.region, at);
    if (shift < page.cell_shift) split_cells(page, shift);
    const std::size_t end = std::min(place.offset + count, (at / Page::bytes + 1) * Page::bytes);
    for (; at < end; at += std::size_t{1} << page.cell_shift) {
      visit(page, page.cell_at(at), MemoryPlace{place.region, at});
    }
  }
}

Address word_at(const MemoryPlace& place) { return (place.region->address + place.offset) / word_bytes; }

bool same_actor(const Stamp& x, const Stamp& y) { return x.actor == y.actor && x.cluster == y.cluster; }
bool is_widely_strong(const Stamp& x) { return x.is(Stamp::strong) && x.scope() == Scope::gpu; }
bool both_strong(const Stamp& x, const Stamp& y) { return x.is(Stamp::strong) && y.is(Stamp::strong); }

/// The narrowest scope that holds both the running warp and the maker of an access.
Scope scope_with(const Machine& m, const Stamp& other) {
  if (other.cluster != m.cluster().id) return Scope::gpu;
  const Warp* owner = m.cluster().actors[other.actor];
  return owner == nullptr || owner->block == m.warp->block ? Scope::block : Scope::cluster;
}

/// Strong accesses need no order if each is within the scope of the other.
bool may_overlap(const Machine& m, const Stamp& own, const Stamp& other) {
  if (!both_strong(own, other)) return false;
  if (own.has_warp_scope() || other.has_warp_scope()) return same_actor(own, other);
  const Scope narrower = std::min(own.scope(), other.scope());
  return narrower == Scope::gpu || narrower >= scope_with(m, other);
}

std::uint32_t known_time(const Clock& clock, const Agent& agent, const Stamp& earlier) {
  return earlier.cluster == agent.stamp.cluster ? clock[earlier.actor].seen
                                                : clock.others.time(earlier.cluster, earlier.actor);
}

/// A read is over before the other lanes of its warp go on, but a store needs its own lane's release.
bool knows(const Clock& clock, const Agent& agent, const Stamp& earlier, bool was_read) {
  const std::uint32_t known = known_time(clock, agent, earlier);
  if (earlier.time >= known) return false;
  if (known % 2 == 0 || was_read || (earlier.flags & ~Stamp::wrote) != 0 || agent.partial == nullptr) return true;
  const auto found = agent.partial->find({earlier.cluster, earlier.actor, known});
  return found == agent.partial->end() || !has_lane(found->second.lanes, earlier.lane) ||
         earlier.time < found->second.since;
}

bool has_heard(const Agent& agent, const Stamp& earlier, Gap worst, bool was_read = false) {
  return agent.clock->has_heard(worst, [&](const Clock& clock) { return knows(clock, agent, earlier, was_read); });
}

bool is_ordered(const Agent& by, bool writes, const Stamp& earlier, bool was_read) {
  return writes || by.stamp.is(Stamp::strong) ? Machine::comes_after(by, earlier, was_read)
                                              : Machine::follows(by, earlier, was_read);
}

/// Whether the bulk store that made `write` is known to have read its source, which is all that .read waits for.
bool waited_for_source_only(const Agent& by, const MemoryPlace& place, Stamp write) {
  --write.actor;
  return write.is(Stamp::engine) && place.region->space == Space::global && has_heard(by, write, Gap::no_release);
}

bool is_cp_async(const Instruction& in) { return in.opcode->name == "cp.async"; }

/// Whether other lanes of the agent's warp have waited for `earlier`, while its own lane has not.
bool only_others_know(const Machine& m, const Agent& by, const Stamp& earlier) {
  Agent other = by;
  other.clock = &m.warp->clock;
  return by.clock == &m.warp->older_clock && !has_heard(by, earlier, Gap::no_release) &&
         has_heard(other, earlier, Gap::no_release);
}

/// What is lacking where a barrier or a flag does lie between two accesses. Empty if none does.
std::string gap_text(const Machine& m, const Agent& by, const Stamp& other) {
  if (both_strong(by.stamp, other) && !by.stamp.has_warp_scope() && !other.has_warp_scope()) {
    return "Atomics work together only within their scope, which here leaves the other thread out: use a wider one, "
           "such as atomicAdd's in place of atomicAdd_block's.";
  }
  if (only_others_know(m, by, other)) {
    return "Another lane of its warp waits for that, but a wait counts only for the lane that makes it. Put "
           "__syncwarp() after the wait, or have every lane wait.";
  }
  if (other.time < known_time(*by.clock, by, other)) {
    return "The flag or arrival between them comes from another lane, and releases only that lane's stores. Put "
           "__syncwarp() before it, or __syncthreads() if several warps store.";
  }
  if (has_heard(by, other, Gap::block_acquire)) {
    return "The flag or mbarrier between them is read without acquiring. Read it with .acquire, or put "
           "__threadfence_block() after the wait.";
  }
  if (has_heard(by, other, Gap::gpu_acquire)) {
    return fmt::format(
        "The flag or mbarrier between them is read without acquiring from other blocks. Read it with .acquire.{}, or "
        "put __threadfence() after the wait.",
        other.cluster == m.cluster().id ? "cluster" : "gpu");
  }
  if (has_heard(by, other, Gap::narrow_release))
    return "The arrival between them releases only to its own block. Make it .release.cluster.";
  if (has_heard(by, other, Gap::no_release))
    return "The arrival between them is .relaxed, which orders no memory. Make it .release, or put a fence before it.";
  return {};
}

std::string advice_for(const Machine& m, const Agent& by, const Instruction& async) {
  const bool is_bulk_store = async.text.find("bulk_group") != std::string::npos;
  const Site wait = is_bulk_store                     ? m.warp->threads[by.stamp.lane].bulk_wait
                    : async.text.starts_with("wgmma") ? m.warp->wgmma_wait
                                                      : no_site;
  if (wait != no_site)
    return fmt::format("The wait at {} does not cover it: commit it before that wait, and leave fewer groups pending.",
                       m.line_text(wait));
  if (async.text.starts_with("wgmma")) return "Wait for it with wgmma.wait_group before the tile is handed back.";
  if (by.stamp.is(Stamp::engine) && m.program.code[m.pc].opcode == async.opcode &&
      async.text.starts_with("cp.async.bulk") && !is_bulk_store && !async.has("multicast::cluster"))
    return "Before a buffer is filled again, wait until its readers have handed it back.";
  if (async.text.starts_with("tcgen05")) return "Follow it with tcgen05.commit, and wait on that mbarrier first.";
  if (async.text.starts_with("cp.async.c")) return "Wait first on the mbarrier, or the pipeline, that it reports to.";
  if (async.has("multicast::cluster"))
    return "Wait first on its mbarrier in every block that it goes to, and then at a cluster barrier.";
  if (is_bulk_store) return "Commit it, and wait with cp.async.bulk.wait_group.";
  return "Wait on its mbarrier first, with the parity of this phase, and have expect_tx announce all of its bytes.";
}

/// " (lines 12-14)", if the kernel's own code runs from one access to the other through those, and through no barrier.
std::string lines_between(const Program& program, Site x, Site y) {
  const auto [first, last] = std::minmax(x, y);
  const int from = outermost_line(program, first) + 1;
  const int to = outermost_line(program, last) - 1;
  const auto is_barrier = [](In in) { return in.text.starts_with("bar") || in.text.starts_with("mbarrier"); };
  if (from == 1 || from > to || reaches(program, last, first) || !reaches(program, first, last) ||
      std::any_of(&program.code[first], &program.code[last], is_barrier))
    return {};
  return from == to ? fmt::format(" (line {})", from) : fmt::format(" (lines {}-{})", from, to);
}

/// `access` is such as "thread 3 reads byte 16 of shared tile".
std::string clash_text(const Machine& m, const std::string& access, const Stamp& other, bool other_wrote) {
  return fmt::format("{} at {} while {} may be {} it.", access, m.line_text(m.site), m.line_text(other.site),
                     other_wrote ? "writing" : "reading");
}

std::string race_text(const Machine& m, const Agent& by, const Warp* owner, const Stamp& other, bool other_wrote,
                      bool overwrite) {
  const std::string clash = fmt::format(", which {} {} at {}, and nothing orders the two.",
                                        owner == nullptr ? "another block" : m.who(*owner, other.lane),
                                        other_wrote ? "writes" : "reads", m.line_text(other.site));
  if (const std::string gap = gap_text(m, by, other); !gap.empty()) return clash + " " + gap;
  if (owner == nullptr) {
    return clash +
           " Give each block its own place, or add with atomicAdd. If blocks take turns, the first needs "
           "__threadfence() after its access, and then a flag that the second waits for.";
  }
  const char* barrier = owner == by.warp && !m.program.code[m.pc].text.starts_with("wgmma") ? "__syncwarp()"
                        : owner->block == m.warp->block ? "__syncthreads(), or another barrier that both take part in,"
                                                        : "a cluster barrier";
  if (!other_wrote && is_cp_async(m.program.code[other.site]))
    return fmt::format("{} A cp.async may read until its wait: put {} between that wait and this line.", clash,
                       barrier);
  // A pipeline's loader runs apart from its readers, so they have no barrier to share.
  const std::string& own = m.program.code[m.pc].text;
  if (!other_wrote && owner != by.warp && own.starts_with("cp.async.bulk") && own.find("mbarrier") != std::string::npos)
    return fmt::format(
        "{} In a pipeline, the readers arrive on the buffer's empty mbarrier only after that read, and the loader "
        "waits on it before this copy. Otherwise put {} between them.",
        clash, barrier);
  return fmt::format("{} {} {} between them{}.", clash, overwrite ? "Give each its own place, or put" : "Put", barrier,
                     lines_between(m.program, m.site, other.site));
}

std::string unwaited_text(const Machine& m, const Agent& by, const Stamp& other, bool other_wrote, bool source_only) {
  const Instruction& async = m.program.code[other.site];
  std::string advice = has_heard(by, other, Gap::no_release) || only_others_know(m, by, other)
                           ? gap_text(m, by, other)
                           : advice_for(m, by, async);
  if (source_only)
    advice = "cp.async.bulk.wait_group.read waits only until shared memory has been read: wait without .read.";
  return fmt::format(" while the {} of {} may still be {} it. {}", async.opcode->name, m.line_text(other.site),
                     other_wrote ? "writing" : "reading", advice);
}

/// A compare-and-swap loop starts from a plain read, whose value is only a guess.
bool is_guess_for_swap(const Instruction& writer, const Stamp& own, const Stamp& other) {
  const bool has_plain_read = !both_strong(own, other) || own.has_warp_scope() || other.has_warp_scope();
  return has_plain_read && writer.has("cas") && writer.use == Use::tested;
}

/// The stamp that a store leaves where `write` had already put the same value.
Stamp repeated_store(const Agent& by, const Stamp& write, bool unordered) {
  Stamp stamp = by.stamp;
  if (unordered) stamp.flags |= same_actor(write, stamp) ? Stamp::whole_warp : Stamp::repeated;
  const bool was_visible = !unordered && !stamp.is(Stamp::in_flight) && !stamp.is(Stamp::engine);
  if (was_visible && Machine::follows({by.stamp, by.clock}, write)) stamp.flags |= Stamp::repeated;
  return stamp;
}

void explain_in_flight(const Machine& m, Fault& found, const Warp& owner, const Stamp& copy) {
  const Site wait = owner.threads[copy.lane].copy_wait;
  found.message += fmt::format(" at {} while the cp.async of {} may still be writing it. ", m.line_text(m.site),
                               m.line_text(copy.site));
  if (wait == no_site) {
    found.message += "Commit the copy and wait for it first, with cp.async.wait_group or wait_all.";
  } else {
    found.message += fmt::format(
        "The wait at {} does not cover that copy: commit it, and leave fewer groups pending "
        "(or commit an empty group where there is nothing to fetch).",
        m.line_text(wait));
    found.related.push_back(std::exchange(found.site, wait));
  }
}

}  // namespace

bool Machine::follows(const Agent& agent, const Stamp& earlier, bool was_read) {
  if (knows(*agent.clock, agent, earlier, was_read)) return true;
  if (agent.warp == nullptr || earlier.actor != agent.warp->actor || earlier.cluster != agent.stamp.cluster)
    return false;
  if (earlier.lane == agent.stamp.lane || earlier.is(Stamp::whole_warp)) return true;
  // A read is over once its lane has met the others, but only a barrier makes a write visible to them.
  const Thread& mine = agent.warp->threads[agent.stamp.lane];
  const Thread& theirs = agent.warp->threads[earlier.lane];
  return earlier.time < (was_read ? std::min(mine.met, theirs.met) : std::min(mine.ordered, theirs.ordered));
}

bool Machine::comes_after(const Agent& agent, const Stamp& earlier, bool was_read) {
  // Asynchronous work that someone has waited for is over, however that news travels.
  return follows(agent, earlier, was_read) ||
         has_heard(agent, earlier, earlier.is(Stamp::engine) ? Gap::no_release : Gap::narrow_release, was_read);
}

void Machine::note_suspect(const MemoryPlace& place, const Agent& by, bool writes, const Stamp& other,
                           bool other_wrote) {
  const Stamp& read = writes ? other : by.stamp;
  // The history may have dropped other clusters' reads.
  has_certain_race = has_certain_race || (writes && other_wrote) || read.is(Stamp::engine) || read.is(Stamp::strong) ||
                     read.cluster != cluster().id || suspect_reads.size() >= most_suspect_reads;
  // The read that a cp.async leaves at its wait has no load to trace.
  has_certain_race = has_certain_race || (writes && is_cp_async(program.code[read.site]));
  if (has_certain_race) return;
  // A read in the history stands for its warp's earlier ones too.
  const std::uint32_t first = writes ? std::min(read.time, (*by.clock)[read.actor].seen) : read.time;
  // A lane never races with its own read.
  const Mask lanes = !writes ? lane_bit(read.lane) : same_actor(read, by.stamp) ? ~lane_bit(by.stamp.lane) : all_lanes;
  const std::size_t end = place.offset + (std::size_t{1} << page(*place.region, place.offset).cell_shift);
  for (std::size_t at = place.offset; at < end; at += word_bytes) {
    SuspectRead& known =
        suspect_reads.try_emplace({read.cluster, read.actor, word_at({place.region, at})}, SuspectRead{first})
            .first->second;
    known = {std::min(known.first, first), std::max(known.last, read.time), known.lanes | lanes};
  }
}

void Machine::trace_suspects(const MemoryPlace& from, std::size_t count, Origin* origins, const Agent& by) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto found = rerun_.traced->find({by.stamp.cluster, by.stamp.actor, word_at(from + i)});
    if (found == rerun_.traced->end()) continue;
    const auto [first, last, lanes] = found->second;
    if (by.stamp.time >= first && by.stamp.time <= last &&
        (has_lane(lanes, by.stamp.lane) || by.stamp.is(Stamp::whole_warp)))
      latent_fault(FindingKind::race, by.stamp.lane, fault_key::suspect_read, origins[i]);
  }
}

void Machine::report_conflict(const MemoryPlace& place, const Agent& by, bool writes, const Stamp& other,
                              bool other_wrote) {
  if (writes != other_wrote && is_guess_for_swap(program.code[writes ? pc : other.site], by.stamp, other)) return;
  if (rerun_.traced != nullptr) return;
  note_suspect(place, by, writes, other, other_wrote);
  const bool near = other.cluster == cluster().id;
  const Warp* owner = near ? cluster().actors[other.actor] : nullptr;
  // A copy that is not even known to have started lacks a barrier, whatever else it lacks.
  const bool in_flight = other.is(Stamp::in_flight) && (owner == warp || follows(by, other));
  const bool source_only = other_wrote && waited_for_source_only(by, place, other);
  const bool waits = in_flight || source_only || (near && other.is(Stamp::engine));
  const int key = place.region->space == Space::shared ? static_cast<int>(nearest_shared(place.offset)->start)
                                                       : place.region->buffer;
  const bool narrow = !waits && owner == warp && !program.code[pc].text.starts_with("wgmma");
  Fault* found = fault(waits ? FindingKind::missing_wait : FindingKind::race, by.stamp.lane,
                       key + (narrow ? fault_key::within_warp : 0));
  if (found == nullptr) return;
  suspect_faults.push_back(found - result.faults.data());
  blame(*found, place);
  found->related = {other.site};
  found->message = fmt::format("{} {} {}", who(by.stamp.lane), writes ? "writes" : "reads", place_text(place));
  found->symptom = clash_text(*this, found->message, other, other_wrote);
  if (in_flight) {
    explain_in_flight(*this, *found, *owner, other);
    const std::deque<AsyncCopy>& own = warp->threads[by.stamp.lane].copies;
    if (owner != warp && !by.stamp.is(Stamp::engine)) {
      early_reads_.push_back({static_cast<std::size_t>(found - result.faults.data()), place, by.stamp,
                              own.empty() ? ~0U : own.front().group});
    }
  } else if (waits) {
    found->message += unwaited_text(*this, by, other, other_wrote, source_only);
  } else {
    const bool overwrite = writes && other_wrote;
    if (narrow) found->detail = Fault::Detail::within_warp;
    if (overwrite) found->detail = Fault::Detail::overwrite;
    found->message += race_text(*this, by, owner, other, other_wrote, overwrite);
  }
}

/// Drops what a later touch by the same lanes stands for. One touch of each kind stands for all silent clusters.
void Machine::prune(History& history) const {
  std::vector<Touch>& touches = history.touches;
  // A touch whose slot is taken by another's is merely kept.
  std::array<Touch, 128> later{};
  for (Touch& touch : std::views::reverse(touches)) {
    const Touch own = is_silent(touch.stamp.cluster) ? Touch{{.flags = touch.stamp.flags}, all_lanes} : touch;
    Touch& slot =
        later[(own.stamp.actor + 37 * std::size_t{own.stamp.cluster} + std::size_t{own.stamp.flags} * 43 / 2) %
              later.size()];
    if (!same_actor(slot.stamp, own.stamp) || slot.stamp.flags != own.stamp.flags) slot = {own.stamp};
    touch.lanes &= ~slot.lanes;
    slot.lanes |= own.lanes;
  }
  std::erase_if(touches, [](const Touch& touch) { return touch.lanes == 0; });
  touches.reserve(2 * touches.size());
  history.guarded = touches.size();
  while (history.guarded > 0 && is_widely_strong(touches[history.guarded - 1].stamp)) --history.guarded;
}

void Machine::remember(Page& holder, MemoryCell& cell, const Stamp& stamp) const {
  Touch& latest = cell.latest;
  const Mask lane = lane_bit(stamp.lane);
  const bool alike = same_actor(latest.stamp, stamp) && latest.stamp.flags == stamp.flags;
  if (alike && latest.stamp.time == stamp.time && latest.stamp.site == stamp.site) {
    latest.lanes |= lane;
    return;
  }
  // Any write will race with this read, so the other reads add nothing.
  if (latest.stamp && is_silent(latest.stamp.cluster) && !latest.stamp.is(Stamp::strong) &&
      !cell.write.is(Stamp::strong) && !stamp.is(Stamp::wrote) && !latest.stamp.is(Stamp::wrote)) {
    if (cell.earlier != 0) holder.histories[cell.earlier - 1] = History();
    return;
  }
  if (latest.stamp && !(alike && (latest.lanes == lane || stamp.is(Stamp::whole_warp)))) {
    if (cell.earlier == 0) {
      holder.histories.emplace_back();
      cell.earlier = holder.histories.size();
    }
    History& history = holder.histories[cell.earlier - 1];
    if (history.touches.size() >= short_history && history.touches.size() == history.touches.capacity()) prune(history);
    history.touches.push_back(latest);
    if (!is_widely_strong(latest.stamp)) history.guarded = history.touches.size();
  }
  latest = {stamp, lane};
}

void Machine::check_history(const Page& holder, const MemoryCell& cell, const MemoryPlace& place, const Agent& by,
                            bool writes) {
  // A strong read that comes before this access has seen the strong writes before it, so they are over, and so are the
  // strong reads that those overwrote.
  bool observed = false;
  bool overwritten = false;
  const auto check = [&](const Touch& touch) {
    Stamp other = touch.stamp;
    const bool wrote = other.is(Stamp::wrote);
    const bool strong = other.is(Stamp::strong);
    if (may_overlap(*this, by.stamp, other) || (!writes && !wrote && !strong)) return;
    overwritten = overwritten || (observed && strong && wrote);
    if (strong ? overwritten : !writes && other.is(Stamp::repeated)) return;
    // Which lane it was matters only within a warp.
    for (const int lane : Lanes{same_actor(other, by.stamp) ? touch.lanes : touch.lanes & -touch.lanes}) {
      other.lane = lane;
      if (is_ordered(by, writes, other, !wrote)) {
        observed = observed || (strong && !wrote && !by.stamp.is(Stamp::strong));
      } else if (writes || wrote) {
        return report_conflict(place, by, writes, other, wrote);
      }
    }
  };
  if (cell.latest.stamp) check(cell.latest);
  if (cell.earlier == 0) return;
  const History& history = holder.histories[cell.earlier - 1];
  for (std::size_t i = is_widely_strong(by.stamp) ? history.guarded : history.touches.size(); i-- > 0;)
    check(history.touches[i]);
}

void Machine::check_proxy(const MemoryPlace& place, const Agent& by, const Stamp& write) {
  if (launch.cp_async_is_fenced && is_cp_async(program.code[write.site])) return;
  const bool shared = place.region->space == Space::shared;
  if (shared ? write.time < (*by.clock)[write.actor].fenced : fences_global_proxy_) return;
  if (Fault* found = fault(FindingKind::missing_wait, by.stamp.lane, fault_key::unfenced_proxy)) {
    found->related = {write.site};
    found->message = fmt::format(
        "{} reads {} through the async proxy, which need not see what {} stored there. Put "
        "fence.proxy.async{} after the stores, before the barrier.",
        program.code[pc].opcode->name, place_text(place), line_text(write.site), shared ? "" : ".global");
    blame(*found, place);
  }
}

/// The lanes run a matrix store together, but the ISA does not say that it orders their memory accesses.
void Machine::check_matrix_store(const MemoryPlace& place, const Agent& by, const Stamp& write) {
  Stamp of_one_lane = write;
  of_one_lane.flags = 0;
  const std::string& store = program.code[write.site].text;
  if (!(store.starts_with("wmma.store") || store.starts_with("stmatrix")) || follows(by, of_one_lane)) return;
  if (Fault* found = fault(FindingKind::warp_race, by.stamp.lane)) {
    found->related = {write.site};
    found->message = fmt::format(
        "{} reads {}, which another lane's part of the {} at {} wrote. Put __syncwarp() between them.",
        who(by.stamp.lane), place_text(place), program.code[write.site].opcode->name, line_text(write.site));
  }
}

void Machine::check_read(const MemoryPlace& place, std::size_t count, const Agent& by) {
  const bool shared = place.region->space == Space::shared;
  each_cell(*this, place, count, [&](Page& holder, MemoryCell& cell, const MemoryPlace& at) {
    if (const Stamp& write = cell.write) {
      if (write.is(Stamp::strong)) {
        check_history(holder, cell, at, by, false);
      } else if (write.is(Stamp::in_flight) || !(write.is(Stamp::repeated) || is_ordered(by, false, write, false))) {
        report_conflict(at, by, false, write, true);
      } else if (by.stamp.is(Stamp::engine) && !by.stamp.is(Stamp::strong) && !write.is(Stamp::engine)) {
        check_proxy(at, by, write);
      } else if (write.is(Stamp::whole_warp) && !by.stamp.is(Stamp::whole_warp)) {
        check_matrix_store(at, by, write);
      }
      if (Fault* found = by.is_incoherent && !write.is(Stamp::repeated)
                             ? fault(FindingKind::race, by.stamp.lane, fault_key::incoherent_load)
                             : nullptr) {
        found->related = {write.site};
        found->message = fmt::format(
            "{} reads {} through the read-only cache, which need not see what {} stored there in the same kernel. "
            "Load it without __ldg, and through no const __restrict__ pointer.",
            who(by.stamp.lane), place_text(at), line_text(write.site));
        blame(*found, at);
      }
      if (shared && std::exchange(place.region->last_load, site) != site)
        result.staged_by.try_emplace(site, write.site);
    }
    if (!by.is_blind) remember(holder, cell, by.stamp);
  });
}

void Machine::check_write(const MemoryPlace& place, std::size_t count, const Agent& by, bool changes) {
  const bool strong = by.stamp.is(Stamp::strong);
  each_cell(*this, place, count, [&](Page& holder, MemoryCell& cell, const MemoryPlace& at) {
    Stamp stamp = by.stamp;
    Stamp& write = cell.write;
    const bool plain = write && !write.is(Stamp::strong);
    const bool unordered = plain && (write.is(Stamp::in_flight) || !comes_after(by, write));
    // Storing what is already there harms nobody, though with other data an atomic would have changed it.
    if (!changes && !by.is_blind && (plain || (write && strong))) {
      if (strong) return;
      write = repeated_store(by, write, unordered);
      return;
    }
    if (unordered) report_conflict(at, by, true, write, true);
    check_history(holder, cell, at, by, true);
    if (strong) {
      write.flags |= Stamp::wrote;
      if (plain) remember(holder, cell, write);
      stamp.flags |= Stamp::wrote;
      remember(holder, cell, stamp);
    } else {
      cell.latest = {};
      if (cell.earlier != 0) holder.histories[cell.earlier - 1].clear();
    }
    write = stamp;
  });
}

/// A cp.async may read its source at any time up to its wait. A write that has run by now shows in the bytes, and one
/// that has yet to run meets the read that this leaves.
void Machine::finish_source(const AsyncCopy& copy, Stamp as) {
  const Region* region = copy.from.region;
  if (region == nullptr || region->space != Space::global) return;
  const auto source = std::span(copy.source).first(copy.source_bytes);
  auto now = copy.source;
  peek(copy.from, source.size(), now.data());
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(source, now).in1 - source.begin());
  if (same < source.size() && rerun_.traced == nullptr) {
    const MemoryPlace changed = copy.from + same;
    const Site wait = std::exchange(site, page(*changed.region, changed.offset).cell_at(changed.offset).write.site);
    if (Fault* found = fault(FindingKind::missing_wait, as.lane, region->buffer)) {
      found->related = {copy.site, wait};
      found->message = fmt::format(
          "this line writes {} while the cp.async of {} may still be reading it for {}. Write it only after the wait "
          "for that copy, and after a barrier too if another thread writes.",
          place_text(changed), line_text(copy.site), who(as.lane));
      blame(*found, changed);
    }
    site = wait;
  }
  as.site = copy.site;
  each_cell(*this, copy.from, source.size(),
            [&](Page& holder, MemoryCell& cell, const MemoryPlace&) { remember(holder, cell, as); });
}

void Machine::land(const AsyncCopy& copy, const Stamp& as) {
  finish_source(copy, as);
  if (copy.to.region == nullptr) return;
  if (as.flags == 0) warp->threads[as.lane].wrote = as.time;
  each_cell(*this, copy.to, copy.bytes, [&](Page&, MemoryCell& cell, const MemoryPlace&) {
    if (!cell.write.is(Stamp::in_flight)) return;
    const Stamp issued = std::exchange(cell.write, as);
    cell.write.site = issued.site;
    cell.write.flags |= issued.flags & (Stamp::repeated | Stamp::whole_warp);
  });
  // If another warp's early read could as well have come after this wait, what it lacks is a barrier.
  std::erase_if(early_reads_, [&](const EarlyRead& early) {
    if (early.place.region != copy.to.region ||
        early.place.offset - copy.to.offset >= static_cast<std::size_t>(copy.bytes))
      return false;
    if (follows(agent(as.lane), early.read) || early.open_group <= copy.group) return true;
    Fault& found = result.faults[early.fault];
    found.kind = FindingKind::race;
    found.site = early.read.site;
    found.related.push_back(site);
    found.message = fmt::format(
        "{} uses {}, which {} copies and waits for at {}. A wait covers only the thread's own "
        "copies: put __syncthreads() after it.",
        who(*cluster().actors[early.read.actor], early.read.lane), place_text(early.place), who(as.lane),
        line_text(site));
    return true;
  });
}

}  // namespace lw::emulator
