// Races and missing waits, found by happens-before and so whatever order the warps ran in.
#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

void split_cells(Page& page, int shift) {
  std::vector<Cell> finer(Page::bytes >> shift);
  for (std::size_t i = 0; i < finer.size(); ++i) finer[i] = page.cells[i >> (page.cell_shift - shift)];
  page.cells = std::move(finer);
  page.cell_shift = shift;
}

template <class Visit>
void each_cell(Machine& m, const Place& place, std::size_t count, Visit visit) {
  const int shift = std::countr_zero(place.offset | count | 4);
  for (std::size_t at = place.offset; at < place.offset + count;) {
    Page& page = m.page(*place.region, at);
    if (shift < page.cell_shift) split_cells(page, shift);
    const std::size_t end = std::min(place.offset + count, (at / Page::bytes + 1) * Page::bytes);
    for (; at < end; at += std::size_t{1} << page.cell_shift) {
      visit(page.cell_at(at), Place{place.region, at});
    }
  }
}

bool both_strong(const Stamp& x, const Stamp& y) { return x.is(Stamp::strong) && y.is(Stamp::strong); }
bool same_actor(const Stamp& x, const Stamp& y) { return x.actor == y.actor && x.cluster == y.cluster; }

std::string advice_for(const Instruction& async) {
  if (async.text.starts_with("wgmma")) return "Wait for it with wgmma.wait_group before the tile is handed back.";
  if (async.text.starts_with("cp.async.c")) return "Wait first on the mbarrier, or the pipeline, that it reports to.";
  if (async.text.find("bulk_group") != std::string::npos) return "Commit it, and wait with cp.async.bulk.wait_group.";
  return "Wait on its mbarrier first, with the parity of this phase, and have expect_tx announce all of its bytes.";
}

std::string race_text(const Machine& m, const Agent& by, const Warp* owner, const Stamp& other, bool other_wrote,
                      bool overwrite) {
  const std::string clash = fmt::format(", which {} {} at {}, and nothing orders the two.",
                                        owner == nullptr ? "another block" : m.who(*owner, other.lane),
                                        other_wrote ? "writes" : "reads", m.line_text(other.site));
  if (owner == nullptr) {
    return clash +
           " Give each block its own place, or add with atomicAdd. If blocks take turns, the first needs "
           "__threadfence() after its access, and then a flag that the second waits for.";
  }
  const char* barrier = owner == by.warp                ? "__syncwarp()"
                        : owner->block == m.warp->block ? "__syncthreads(), or another barrier that both take part in,"
                                                        : "a cluster barrier";
  return fmt::format("{} {} {} between them.", clash, overwrite ? "Give each its own place, or put" : "Put", barrier);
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
  if (earlier.cluster != agent.stamp.cluster)
    return earlier.time < agent.clock->others.time(earlier.cluster, earlier.actor);
  if (earlier.time < (*agent.clock)[earlier.actor].seen) return true;
  if (agent.warp == nullptr || earlier.actor != agent.warp->actor) return false;
  if (earlier.lane == agent.stamp.lane || earlier.is(Stamp::whole_warp)) return true;
  // A read is over once its lane has met the others, but only a barrier makes a write visible to them.
  const Thread& mine = agent.warp->threads[agent.stamp.lane];
  const Thread& theirs = agent.warp->threads[earlier.lane];
  return earlier.time < (was_read ? std::min(mine.met, theirs.met) : std::min(mine.ordered, theirs.ordered));
}

void Machine::report_conflict(const Place& place, const Agent& by, bool writes, const Stamp& other, bool other_wrote) {
  // A compare-and-swap loop starts from a plain read, whose value is only a guess.
  if (writes != other_wrote && program.code[writes ? pc : other.site].has("cas")) return;
  const bool near = other.cluster == cluster().id;
  const Warp* owner = near ? cluster().actors[other.actor] : nullptr;
  // A copy that is not even known to have started lacks a barrier, whatever else it lacks.
  const bool in_flight = other.is(Stamp::in_flight) && (owner == warp || follows(by, other));
  const bool waits = in_flight || (near && other.is(Stamp::engine));
  const int key = place.region->space == Space::shared ? static_cast<int>(nearest_shared(place.offset)->start)
                                                       : place.region->buffer;
  const bool narrow = !waits && owner == warp;
  Fault* found = fault(waits ? FindingKind::missing_wait : FindingKind::race, by.stamp.lane,
                       key + (narrow ? fault_key::within_warp : 0));
  if (found == nullptr) return;
  blame(*found, place);
  found->related = {other.site};
  found->message = fmt::format("{} {} {}", who(by.stamp.lane), writes ? "writes" : "reads", place_text(place));
  if (in_flight) {
    explain_in_flight(*this, *found, *owner, other);
    const std::deque<AsyncCopy>& own = warp->threads[by.stamp.lane].copies;
    if (owner != warp && !by.stamp.is(Stamp::engine)) {
      early_reads_.push_back({static_cast<std::size_t>(found - result.faults.data()), place, by.stamp,
                              own.empty() ? ~0U : own.front().group});
    }
  } else if (waits) {
    const Instruction& async = program.code[other.site];
    found->message += fmt::format(" while the {} of {} may still be {} it. {}", async.opcode->name,
                                  line_text(other.site), other_wrote ? "writing" : "reading", advice_for(async));
  } else {
    const bool overwrite = writes && other_wrote;
    if (narrow) found->detail = Fault::Detail::within_warp;
    if (overwrite) found->detail = Fault::Detail::overwrite;
    found->message += race_text(*this, by, owner, other, other_wrote, overwrite);
  }
}

void Machine::check_read(const Place& place, std::size_t count, const Agent& by) {
  const bool shared = place.region->space == Space::shared;
  each_cell(*this, place, count, [&](Cell& cell, const Place& at) {
    if (const Stamp& write = cell.write) {
      if (write.is(Stamp::in_flight) ||
          !(follows(by, write) || both_strong(write, by.stamp) || write.is(Stamp::repeated))) {
        report_conflict(at, by, false, write, true);
      } else if (shared && by.stamp.is(Stamp::engine) && !write.is(Stamp::engine) &&
                 write.time >= (*by.clock)[write.actor].fenced) {
        if (Fault* found = fault(FindingKind::missing_wait, by.stamp.lane, fault_key::unfenced_proxy)) {
          found->related = {write.site};
          found->message = fmt::format(
              "{} reads {} through the async proxy, which need not see what {} stored there. Put "
              "fence.proxy.async after the stores, before the barrier.",
              program.code[pc].opcode->name, place_text(at), line_text(write.site));
          blame(*found, at);
        }
      }
      if (shared && std::exchange(place.region->last_load, site) != site)
        result.staged_by.try_emplace(site, write.site);
    }
    // Keep the reader that a later writer is least likely to follow: one of another warp, or else of another lane.
    const Stamp& latest = cell.reads[0];
    if (latest && !follows(by, latest, true) &&
        (!same_actor(latest, by.stamp) || !cell.reads[1] || follows(by, cell.reads[1], true))) {
      cell.reads[1] = latest;
    }
    cell.reads[0] = by.stamp;
  });
}

void Machine::check_write(const Place& place, std::size_t count, const Agent& by, bool changes) {
  each_cell(*this, place, count, [&](Cell& cell, const Place& at) {
    Stamp stamp = by.stamp;
    const Stamp& write = cell.write;
    const bool same_queue = write.is(Stamp::engine) && same_actor(write, stamp) && place.region->space != Space::shared;
    const bool unordered =
        write && !both_strong(write, stamp) && !same_queue && (write.is(Stamp::in_flight) || !follows(by, write));
    // Storing what is already there harms nobody.
    if (!changes && write) {
      if (unordered) stamp.flags |= same_actor(write, stamp) ? Stamp::whole_warp : Stamp::repeated;
      const bool was_visible =
          !unordered && !stamp.is(Stamp::in_flight) && !stamp.is(Stamp::engine) && !stamp.is(Stamp::strong);
      if (was_visible && follows({by.stamp, by.clock}, write)) stamp.flags |= Stamp::repeated;
      cell.write = stamp;
      return;
    }
    if (unordered) report_conflict(at, by, true, write, true);
    for (const Stamp& read : cell.reads) {
      if (read && !both_strong(read, stamp) && !follows(by, read, true)) report_conflict(at, by, true, read, false);
    }
    cell = {stamp};
  });
}

void Machine::land(const AsyncCopy& copy, const Stamp& as) {
  if (copy.to.region == nullptr) return;
  each_cell(*this, copy.to, copy.bytes, [&](Cell& cell, const Place&) {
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
