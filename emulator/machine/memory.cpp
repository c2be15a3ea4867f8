// From addresses to bytes, with their origins.
#include <algorithm>
#include <cstring>

#include <lanewise/emulator/machine/machine.hpp>

namespace lw::emulator {
namespace {

constexpr std::size_t largest_inferred_buffer = std::size_t{1} << 26;

/// Calls `visit(page, offset in it, bytes done, bytes now)` for each page that a range touches.
template <class Visit>
void each_page(Machine& m, const Place& place, std::size_t count, Visit visit) {
  for (std::size_t done = 0; done < count;) {
    const std::size_t within = (place.offset + done) % Page::bytes;
    const std::size_t now = std::min(count - done, Page::bytes - within);
    visit(m.page(*place.region, place.offset + done), within, done, now);
    done += now;
  }
}

}  // namespace

Page& Machine::page(Region& region, std::size_t offset) {
  const std::size_t index = offset / Page::bytes;
  if (index >= region.pages.size()) region.pages.resize(index + 1);
  if (region.pages[index]) return *region.pages[index];
  Page& made = *(region.pages[index] = std::make_unique<Page>());
  if (is_one_of(region.space, Space::shared, Space::local)) made.origins.fill(origin::unwritten);
  if (region.buffer >= 0 && !result.buffers[region.buffer].is_output) {
    for (std::size_t i = 0; i < Page::bytes; ++i)
      made.origins[i] = origin::input(region.buffer, index * Page::bytes + i);
  }
  if (region.space != Space::local) made.cells.resize(Page::bytes >> made.cell_shift);
  return made;
}

const Machine::SharedVariable* Machine::nearest_shared(std::size_t offset) const {
  const SharedVariable* nearest = nullptr;
  for (const SharedVariable& variable : shared_variables) {
    if (nearest == nullptr || offset + 64 >= variable.start) nearest = &variable;
  }
  return nearest;
}

Place Machine::out_of_bounds(const Place& near, int lane, const std::string& what) {
  Place nowhere;
  const int key = near.region == nullptr ? -1 : near.region->buffer;
  if (Fault* found = latent_fault(FindingKind::out_of_bounds, lane, key, nowhere.fault)) {
    found->matters = true;
    found->message = fmt::format("{} reaches {} in {}{}", who(lane), place_text(near), program.code[pc].text, what);
    blame(*found, near);
  }
  return nowhere;
}

Place Machine::locate_shared(u64 address, int lane, std::size_t bytes) {
  const std::size_t rank = rank_in(address, block().rank);
  if (rank >= cluster().blocks.size()) {
    return out_of_bounds({&block().shared, 0}, lane,
                         fmt::format(", at {:#x} bytes from there. Shared-memory instructions take "
                                     "an address from __cvta_generic_to_shared, in a block of this cluster.",
                                     within_window(address)));
  }
  Block& owner = std::cmp_equal(rank, block().rank) ? block() : cluster().blocks[rank];
  const Place place{&owner.shared, shared_offset(address)};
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

Place Machine::locate_global(u64 address, int lane, std::size_t bytes) {
  const u64 index = buffer_at(address);
  if (index >= regions_.size())
    return out_of_bounds({}, lane, fmt::format(": {:#x} is in no buffer. Check the pointer.", address));
  Region& region = regions_[index];
  const Place place{&region, address - address_of(index)};
  const bool early = launch.starts_early && region.buffer >= 0 && warp->clock[Clock::previous_grid].seen == 0;
  if (Fault* found = early ? fault(FindingKind::missing_wait, lane, -6) : nullptr) {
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
  if (place.offset >= largest_inferred_buffer || bytes >= largest_inferred_buffer) {
    return out_of_bounds(place, lane,
                         fmt::format(". Check the index; a buffer without {} is taken to be below {} MiB.",
                                     launch.wording.buffer_size, largest_inferred_buffer >> 20));
  }
  buffer.grow(round_up(place.offset + bytes, Page::bytes));
  region.bytes.insert(region.bytes.end(), buffer.bytes.begin() + std::ssize(region.bytes), buffer.bytes.end());
  return place;
}

Place Machine::locate(Space space, u64 address, int lane, std::size_t bytes, std::size_t alignment) {
  if (space == Space::param && address == within_window(address)) space = Space::local;
  if (space == Space::generic) space = space_of(address);
  Thread& thread = warp->threads[lane];
  Place place{&thread.stack, within_window(address)};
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

Agent Machine::agent(int lane, std::uint8_t flags) const {
  return {{site, warp->time, cluster().id, warp->actor, static_cast<std::uint8_t>(lane), flags}, &warp->clock, warp};
}

void Machine::load(const Place& from, std::size_t count, std::uint8_t* bytes, Origin* origins, const Agent& by) {
  if (from.region == nullptr) {
    std::fill_n(bytes, count, 0);
    std::fill_n(origins, count, from.fault);
    return;
  }
  Region& region = *from.region;
  std::memcpy(bytes, region.bytes.data() + from.offset, count);
  if (is_one_of(region.space, Space::global, Space::shared)) check_read(from, count, by);
  bool unwritten = false;
  each_page(*this, from, count, [&](const Page& holder, std::size_t within, std::size_t done, std::size_t now) {
    for (std::size_t i = 0; i < now; ++i)
      unwritten |= (origins[done + i] = holder.origins[within + i]) == origin::unwritten;
  });
  if (region.buffer >= 0 && std::exchange(region.last_load, site) != site) {
    std::vector<Site>& sites = result.loads[region.buffer];
    if (sites.size() < 64 && std::ranges::find(sites, site) == sites.end()) sites.push_back(site);
  }
  if (!unwritten) return;
  const bool local = region.space == Space::local;
  const Place first = from + (std::find(origins, origins + count, origin::unwritten) - origins);
  Origin value = 0;
  const int key = local ? -1 : static_cast<int>(nearest_shared(first.offset)->start);
  if (Fault* found = latent_fault(FindingKind::uninitialized, by.stamp.lane, key, value)) {
    found->detail = local ? Fault::Detail::thread_private : Fault::Detail::none;
    found->message = local ? fmt::format(
                                 "{} reads a local variable that nothing has set. Give it a value first; an "
                                 "accumulator starts from zero.",
                                 who(by.stamp.lane))
                           : fmt::format(
                                 "{} reads {}, which nothing has written. Fill all of the tile that is read, "
                                 "with zeros beyond the matrix's edge.",
                                 who(by.stamp.lane), place_text(first));
    blame(*found, first);
  }
  std::replace(origins, origins + count, origin::unwritten, value);
}

void Machine::store(const Place& to, std::size_t count, const std::uint8_t* bytes, const Origin* origins,
                    const Agent& by) {
  if (to.region == nullptr) return;
  Region& region = *to.region;
  bool changes = std::memcmp(region.bytes.data() + to.offset, bytes, count) != 0;
  if (changes && region.space != Space::local) ++events;
  std::memcpy(region.bytes.data() + to.offset, bytes, count);
  each_page(*this, to, count, [&](Page& holder, std::size_t within, std::size_t done, std::size_t now) {
    for (std::size_t i = 0; i < now; ++i) {
      const Origin before = std::exchange(holder.origins[within + i], origins[done + i]);
      // Two threads that compute the same thing give it different origins.
      changes |= before != origins[done + i] && !origin::is_computed(before & origins[done + i]);
    }
  });
  region.stored = true;
  if (region.space != Space::local) check_write(to, count, by, changes);
}

}  // namespace lw::emulator
