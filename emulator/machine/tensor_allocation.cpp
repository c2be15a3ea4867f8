// Allocating and freeing tensor memory. Each block has all of it to itself, so that its first columns start at 0.
#include <algorithm>

#include <lanewise/emulator/machine/tensor_memory.hpp>

namespace lw::emulator {
namespace {

using Grant = TensorMemory::Grant;
constexpr int grant_columns = tcgen05::fewest_allocated_columns;

void report_misuse(Machine& m, const std::string& message, Site related = no_site) {
  if (Fault* found = m.fault(FindingKind::tensor_memory, 0)) {
    found->message = message;
    if (related != no_site) found->related = {related};
  }
}

int checked_columns(Machine& m, u64 count) {
  if (count < grant_columns || count > tcgen05::memory_columns || !std::has_single_bit(count)) {
    m.halt(FindingKind::illegal_form, fmt::format("tensor memory comes in powers of two from {} to {} columns, not {}.",
                                                  grant_columns, tcgen05::memory_columns, count));
  }
  return static_cast<int>(count);
}

Block& peer_of(Machine& m) { return *tensor_group(m, 2)[1 - m.block().rank % 2]; }

bool knows_of(const Machine& m, const TensorAccess& access) {
  return !access.issue || access.use == TensorUse::release || m.warp->clock.has_passed(access.actor, access.number);
}

void check_peer_is_done(Machine& m, int first, int columns) {
  const TensorMemory& peer = tensor_memory(peer_of(m));
  const Stamp& allocated = peer.grants.at(first / grant_columns).allocated;
  if (!allocated || !m.warp->clock.has_passed(allocated.actor, allocated.time)) {
    return report_misuse(m,
                         "a pair frees tensor memory together, but the other block may not have allocated it yet. Run "
                         "tcgen05.alloc in both, and put a cluster barrier between that and this line.");
  }
  constexpr std::size_t per_column = tcgen05::memory_lanes / TensorMemory::strip_lanes;
  for (const TensorMemory::Strip& strip : std::span(peer.strips).subspan(first * per_column, columns * per_column)) {
    const auto is_known = [&](const TensorAccess& one) { return knows_of(m, one); };
    if (!is_known(strip.write) || !std::ranges::all_of(strip.reads, is_known))
      return warn(m, LooseOrder::pair_before_dealloc);
  }
}

}  // namespace

tcgen05::TensorAddress allocate_columns(Machine& m, u64 count, int cta_group) {
  const int columns = checked_columns(m, count);
  TensorMemory& memory = tensor_memory(m.block());
  if (memory.relinquished != no_site) {
    report_misuse(m, fmt::format("{} has given up this block's right to allocate.", m.line_text(memory.relinquished)),
                  memory.relinquished);
  } else if (!memory.allocations.empty() && columns > memory.allocations.back()) {
    report_misuse(m,
                  fmt::format("this asks for {} columns after {} asked for {}, but no allocation may be larger than an "
                              "earlier one.",
                              columns, m.line_text(memory.last_allocation.site), memory.allocations.back()),
                  memory.last_allocation.site);
  }
  const auto has_started = [&](const Warp& one) { return m.warp->clock.has_passed(one.actor, 0); };
  if (cta_group == 2 && std::ranges::none_of(peer_of(m).warps, has_started)) warn(m, LooseOrder::pair_before_alloc);
  memory.is_paired = cta_group == 2;
  for (int first = 0; first < tcgen05::memory_columns; first += columns) {
    const auto grants = std::span(memory.grants).subspan(first / grant_columns, columns / grant_columns);
    if (std::ranges::any_of(grants, &Grant::is_held)) continue;
    memory.allocations.push_back(columns);
    memory.last_allocation = m.agent(0).stamp;
    std::ranges::fill(grants, Grant{memory.last_allocation});
    return {static_cast<Word>(first)};
  }
  m.halt(FindingKind::tensor_memory,
         fmt::format("this waits for {} free columns, but its own block holds too many of the {}. Have one warp "
                     "allocate, once.",
                     columns, tcgen05::memory_columns),
         {memory.last_allocation.site});
}

void free_columns(Machine& m, tcgen05::TensorAddress start, u64 count, int cta_group) {
  const int columns = checked_columns(m, count);
  TensorMemory& memory = tensor_memory(m.block());
  const bool fits = start.value % grant_columns == 0 && start.value + count <= tcgen05::memory_columns;
  const auto grants = fits ? std::span(memory.grants).subspan(start.value / grant_columns, columns / grant_columns)
                           : std::span<Grant>();
  if (!fits || !std::ranges::all_of(grants, &Grant::is_held)) {
    m.halt(FindingKind::tensor_memory,
           fmt::format("this frees {} columns at {:#x}, which its block does not hold. Have one warp free, once, with "
                       "the address and the count of tcgen05.alloc.",
                       columns, start.value));
  }
  if (cta_group == 2) check_peer_is_done(m, start.column(), columns);
  TensorPort port(m, m.block(), {m.agent(0).stamp, TensorUse::release});
  for (int column = start.column(); column < start.column() + columns; ++column) {
    for (int lane = 0; lane < tcgen05::memory_lanes; lane += TensorMemory::strip_lanes) {
      const TensorPlace at{lane, column};
      port.touch(at);
      memory.strips[at.index() / TensorMemory::strip_lanes] = {};
      std::fill_n(&memory.origins[word_bytes * at.index()], word_bytes * TensorMemory::strip_lanes, origin::unwritten);
    }
  }
  for (Grant& grant : grants) grant.freed = m.site;
}

void check_freed(Machine& m) {
  const TensorMemory& memory = tensor_memory(m.block());
  if (const auto* const held = std::ranges::find_if(memory.grants, &Grant::is_held); held != memory.grants.end()) {
    m.site = held->allocated.site;
    report_misuse(m,
                  fmt::format("{} columns of this allocation are still held as its block exits, so that a later block "
                              "may wait for them for ever. Free all of them with tcgen05.dealloc.",
                              grant_columns * std::ranges::count_if(memory.grants, &Grant::is_held)));
  }
  if (!memory.is_paired || peer_of(m).living_warps != 0) return;
  if (tensor_memory(peer_of(m)).allocations == memory.allocations) return;
  m.site = memory.last_allocation.site;
  report_misuse(m, "one warp of each block of a pair must run this tcgen05.alloc, with the same count.");
}

}  // namespace lw::emulator
