// From addresses to places in memory.
#include <algorithm>

#include <lanewise/emulator/machine/machine.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::emulator {
namespace {

constexpr std::size_t largest_inferred_buffer = std::size_t{1} << 26;
/// An offset beyond this is more likely a wrapped index than part of a large problem.
constexpr std::size_t largest_likely_buffer = std::size_t{1} << 31;

}  // namespace

const Machine::SharedVariable* Machine::nearest_shared(std::size_t offset) const {
  const SharedVariable* nearest = nullptr;
  for (const SharedVariable& variable : shared_variables) {
    if (nearest == nullptr || offset + least_shared_gap / 2 >= variable.start) nearest = &variable;
  }
  return nearest;
}

MemoryPlace Machine::out_of_bounds(const MemoryPlace& near, int lane, const std::string& what) {
  MemoryPlace nowhere;
  const int key = near.region == nullptr ? fault_key::general : near.region->buffer;
  if (Fault* found = latent_fault(FindingKind::out_of_bounds, lane, key, nowhere.fault)) {
    found->matters = true;
    found->message = fmt::format("{} reaches {} in {}{}", who(lane), place_text(near), program.code[pc].text, what);
    blame(*found, near);
  }
  return nowhere;
}

MemoryPlace Machine::locate_shared(u64 address, int lane, std::size_t bytes) {
  const std::size_t rank = rank_in(address, block().rank);
  if (rank >= cluster().blocks.size()) {
    return out_of_bounds({&block().shared, 0}, lane,
                         fmt::format(", at {:#x} bytes from there. Shared-memory instructions take "
                                     "an address from __cvta_generic_to_shared, in a block of this cluster.",
                                     within_window(address)));
  }
  Block& owner = std::cmp_equal(rank, block().rank) ? block() : cluster().blocks[rank];
  const MemoryPlace place{&owner.shared, shared_offset(address)};
  const SharedVariable* variable = nearest_shared(place.offset);
  if (variable == nullptr) return out_of_bounds(place, lane, ", but the kernel declares none.");
  if (place.offset < variable->start || place.offset + bytes > variable->end) {
    return out_of_bounds(place, lane,
                         fmt::format(", which has {} bytes. Check the index, or {}.", variable->end - variable->start,
                                     variable->dynamic ? "launch with more shared memory" : "enlarge the array"));
  }
  if (variable->dynamic) {
    result.shared_bytes_used =
        std::max(result.shared_bytes_used, static_cast<int>(place.offset + bytes - variable->start));
  }
  if (owner.living_warps == 0) report_outlived(*warp, lane, owner);
  return place;
}

/// The one that holds an address, or else the one that it has most likely strayed from.
Region* Machine::region_near(u64 address) {
  const auto holds = [&](const Region* one) { return one != nullptr && address - one->address < one->bytes.size(); };
  if (holds(last_region_)) return last_region_;
  const auto next = std::ranges::upper_bound(allocations_, address, {}, &Region::address);
  Region* const below = next == allocations_.begin() ? nullptr : *std::prev(next);
  if (holds(below)) return last_region_ = below;
  if (buffer_at(address) < numbered_.size()) return last_region_ = numbered_[buffer_at(address)];
  const u64 past = below == nullptr ? stray_reach : address - below->address - below->bytes.size();
  const u64 short_of = next == allocations_.end() ? stray_reach : (*next)->address - address;
  if (std::min(past, short_of) >= stray_reach) return nullptr;
  return past <= short_of ? below : *next;
}

MemoryPlace Machine::locate_global(u64 address, int lane, std::size_t bytes) {
  Region* const near = region_near(address);
  if (near == nullptr)
    return out_of_bounds({}, lane, fmt::format(": {:#x} is in no buffer. Check the pointer.", address));
  Region& region = *near;
  const MemoryPlace place{&region, address - region.address};
  const bool early = launch.starts_early && region.buffer >= 0 && warp->clock[Clock::previous_grid].seen == 0;
  if (Fault* found = early ? fault(FindingKind::missing_wait, lane, fault_key::early_grid) : nullptr) {
    found->message = fmt::format("{} reaches {} while the kernel before may still run. Put griddepcontrol.wait first.",
                                 who(lane), place_text(place));
    blame(*found, place);
  }
  if (place.offset < region.bytes.size() && bytes <= region.bytes.size() - place.offset) return place;
  if (region.buffer < 0) return out_of_bounds(place, lane, fmt::format(", which has {} bytes.", region.bytes.size()));
  Buffer& buffer = result.buffers[region.buffer];
  if (!buffer.is_inferred()) {
    return out_of_bounds(place, lane,
                         fmt::format(", but {} is {}x{} ({} bytes). Check the index and its stride, or guard the edge.",
                                     buffer.name, buffer.rows, buffer.cols, region.bytes.size()));
  }
  if (!buffer.grows()) {
    return out_of_bounds(place, lane,
                         fmt::format(", but {} has {} bytes. Check the index and its stride, or guard the edge.",
                                     buffer.name, region.bytes.size()));
  }
  if (place.offset >= largest_likely_buffer || bytes >= largest_inferred_buffer) {
    return out_of_bounds(place, lane,
                         fmt::format(". Check the index; a buffer without {} is taken to be below {} GiB.",
                                     launch.wording.buffer_size, largest_likely_buffer >> 30));
  }
  if (place.offset >= largest_inferred_buffer) {
    throw Unavailable(fmt::format("{}: {} reaches {}, but the emulator's buffers end at {} MiB; try a smaller problem.",
                                  line_text(site), who(lane), place_text(place), largest_inferred_buffer >> 20));
  }
  require_whole_launch();
  buffer.grow(round_up(place.offset + bytes, Page::bytes));
  const std::size_t old_end = region.bytes.size();
  region.bytes = Storage::view_of(buffer.bytes);
  if (const Page* last = region.pages.at(old_end).get(); last != nullptr && last->copy) {
    const std::size_t within = old_end % Page::bytes;
    std::copy_n(&region.bytes[old_end], Page::bytes - within, last->copy->begin() + within);
  }
  return place;
}

bool Machine::has_room(const MemoryPlace& from, std::size_t bytes) const {
  if (from.region == nullptr) return false;
  const bool is_shared = from.region->space == Space::shared;
  return from.offset + bytes <= (is_shared ? nearest_shared(from.offset)->end : from.region->bytes.size());
}

MemoryPlace Machine::locate(Space space, u64 address, int lane, std::size_t bytes, std::size_t alignment) {
  if (has_short_addresses(space)) address = lengthened(address);
  if (space == Space::param && address == within_window(address)) space = Space::local;
  if (space == Space::generic) space = space_of(address);
  Thread& thread = warp->threads[lane];
  MemoryPlace place{&thread.stack, within_window(address)};
  if (space == Space::local) {
    if (place.offset + bytes > thread.stack.bytes.size())
      return out_of_bounds(place, lane, ". Check the index of a local array.");
  } else {
    place = space == Space::shared ? locate_shared(address, lane, bytes) : locate_global(address, lane, bytes);
    if (space != Space::param) thread.last_access = pc;
  }
  if (place.region == nullptr || (address & (alignment - 1)) == 0) return place;
  if (Fault* found = fault(FindingKind::misaligned, lane, place.region->buffer)) {
    found->message = fmt::format(
        "{} needs a multiple of {} bytes, but {} gives it {}, which is {} past one. Make the start, "
        "the row pitch and the offset multiples of {} bytes.",
        program.code[pc].text, alignment, who(lane), place_text(place), address % alignment, alignment);
    blame(*found, place);
  }
  return place;
}

}  // namespace lw::emulator
