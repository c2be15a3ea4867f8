// The state of warps, blocks and memory.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <utility>

#include <lanewise/emulator/lanes.hpp>
#include <lanewise/emulator/machine/clock.hpp>
#include <lanewise/emulator/provenance.hpp>
#include <lanewise/ptx_atoms/sm_limits.cuh>

namespace lw::emulator {

/// One register of a whole warp.
struct Register {
  static constexpr Origins all_plain{};
  std::array<std::uint64_t, warp_lanes> value{};
  Mask written = 0;
  Mask traced = 0;           ///< The other lanes are plain, which spares index arithmetic all work on origins.
  Site load = no_site;       ///< What brought its data from memory.
  Site issued_by = no_site;  ///< The wgmma that writes it,
  std::uint32_t group = 0;   ///< and how many of the warp's groups must finish before it is ready.
  std::vector<Origins> traces;

  [[nodiscard]] const Origins& origins(int lane) const { return has_lane(traced, lane) ? traces[lane] : all_plain; }
  void set(int lane, std::uint64_t bits, const Origins& from) {
    value[lane] = bits;
    Origin any = 0;
    for (const Origin byte : from) any |= byte;
    traced &= ~lane_bit(lane);
    if (any == 0) return;
    if (traces.empty()) traces.resize(warp_lanes);
    traced |= lane_bit(lane);
    traces[lane] = from;
  }
};

/// Who touched some memory, and when.
struct Stamp {
  enum Flag : std::uint8_t {
    strong = 1,      ///< Atomic or volatile.
    whole_warp = 2,  ///< By an instruction that all lanes run together.
    in_flight = 4,   ///< A cp.async that its thread has not waited for.
    engine = 8,      ///< Asynchronous. The actor is what must be waited for.
    repeated = 16,   ///< Several warps wrote this same value.
  };
  Site site = no_site;
  std::uint32_t time = 0;
  std::uint32_t cluster = 0;
  std::uint16_t actor = 0;
  std::uint8_t lane = 0;
  std::uint8_t flags = 0;

  [[nodiscard]] bool is(Flag flag) const { return (flags & flag) != 0; }
  explicit operator bool() const { return site != no_site; }
};

struct Cell {
  Stamp write;
  Stamp reads[2];  ///< The latest, and an earlier one that it does not follow.
};

/// Origins and accesses for a stretch of memory. A cell covers a word until something narrower is written.
struct Page {
  static constexpr std::size_t bytes = 512;
  std::array<Origin, bytes> origins{};
  int cell_shift = 2;
  std::vector<Cell> cells;

  // These take an offset in the page's region.
  Origin& origin_at(std::size_t offset) { return origins[offset % bytes]; }
  Cell& cell_at(std::size_t offset) { return cells[offset % bytes >> cell_shift]; }
};

struct Block;

/// A buffer, a variable, a block's shared memory or a thread's stack.
struct Region {
  std::string name;
  Space space = Space::global;
  int buffer = -1;
  Block* block = nullptr;
  std::vector<std::uint8_t> bytes;
  std::vector<std::unique_ptr<Page>> pages;
  bool stored = false;
  Site last_load = no_site;
  std::unordered_map<std::size_t, Published> flags;  ///< What atomics and volatile stores have left with each word.
};

/// Checked to lie within its region. The region is null after a fault.
struct Place {
  Region* region = nullptr;
  std::size_t offset = 0;
  Origin fault = origin::plain;
  [[nodiscard]] Place operator+(std::size_t bytes) const { return {region, offset + bytes, fault}; }
};

struct Frame {
  Site call = no_site;
  int function = 0;
  std::size_t base = 0;
  std::vector<std::pair<std::uint64_t, Origins>> saved;  ///< The registers that a recursive call would destroy.
};

struct AsyncCopy {
  Place to;
  int bytes = 0;
  std::uint32_t group = 0;
};

struct Thread {
  std::vector<Frame> frames;
  Region stack;
  Site branch = no_site;       ///< Where it last parted from others of its warp.
  Site last_access = no_site;  ///< Of shared or global memory.
  std::uint32_t ordered = 0;   ///< The warp's time at this lane's last warp barrier,
  std::uint32_t met = 0;       ///< and at its last instruction that gathers lanes.
  std::deque<AsyncCopy> copies;
  std::uint32_t copy_groups = 0;
  Site copy_wait = no_site;
  std::uint16_t bulk_actor = 0;
  std::uint32_t bulk_groups = 0;
  std::uint32_t bulk_needed = 0;  ///< The groups that hold all its bulk stores.
  Site bulk_store = no_site;
};

struct Warp {
  Block* block = nullptr;
  int index = 0;
  std::uint16_t actor = 0;
  std::uint32_t time = 1;
  Clock clock;
  bool fenced = false;  ///< It has run a memory fence, so its atomics publish what it wrote.
  std::vector<Register> registers;
  std::array<Site, warp_lanes> pc{};
  std::array<Thread, warp_lanes> threads;
  Mask living = 0;
  Mask parked = 0;    ///< At an instruction that gathers lanes.
  Mask blocked = 0;   ///< Just after a barrier or a wgmma that other warps have yet to reach.
  Mask polling = 0;   ///< At an mbarrier.
  Mask yielding = 0;  ///< In what looks like a spin loop.
  Mask carry = 0;
  int polls = 0;
  bool times_out = false;
  bool awaits_cluster = false;
  std::uint32_t cluster_phase = 0;
  Site wgmma = no_site;  ///< The one at which it waits for its warpgroup.
  bool wgmma_fenced = false;
  std::uint32_t wgmma_committed = 0;
  std::uint32_t wgmma_finished = 0;
  Site wgmma_wait = no_site;

  [[nodiscard]] Mask runnable() const { return living & ~(parked | blocked | polling); }
  [[nodiscard]] Mask lanes_at(Site at, Mask among) const {
    Mask found = 0;
    for (const int lane : Lanes{among}) found |= pc[lane] == at ? lane_bit(lane) : 0;
    return found;
  }
  void publish(Clock& to) {
    to.join(clock);
    to.raise(actor, {++time, 0});
  }
};

struct NamedBarrier {
  struct Waiter {
    Warp* warp = nullptr;
    Site site = no_site;
  };
  int arrived = 0;
  int expected = 0;  ///< 0 for every thread that has not exited.
  int votes = 0;
  int ayes = 0;
  Clock clock;
  std::vector<Waiter> waiters;
};

struct Mbarrier {
  static constexpr std::size_t size_bytes = sizeof(DoubleWord);
  Stamp init;
  std::uint16_t actor = 0;
  int expected = 0;
  int pending = 0;
  std::int64_t bytes = 0;  ///< Announced and not yet delivered.
  std::uint32_t phase = 0;
  std::uint32_t first_phase = 0;  ///< Phases keep counting when a barrier is initialised again.
  Clock open;
  Clock closed;
};

struct Cluster;

struct Block {
  Cluster* cluster = nullptr;
  Dim3 index{};
  int rank = 0;
  Region shared;
  std::deque<Warp> warps;
  int living_warps = 0;
  Clock exits;
  std::map<std::uint16_t, Stamp> visits;  ///< The last access to its shared memory by each warp of another block.
  std::array<NamedBarrier, 16> barriers;
  std::map<std::size_t, Mbarrier> mbarriers;
  std::array<std::uint16_t, most_block_threads / warpgroup_lanes> warpgroup_actors{};
};

struct Cluster {
  std::uint32_t id = 0;
  std::deque<Block> blocks;
  std::vector<const Warp*> actors{nullptr};                      ///< Null for those that are no warp.
  std::map<std::pair<const Region*, std::size_t>, Clock> flags;  ///< As `Region::flags`, for its own warps.
  Clock open;                                                    ///< The cluster barrier's.
  Clock closed;
  int arrived = 0;
  std::uint32_t phase = 0;
  std::int64_t steps = 0;
  Site widest_loop = no_site;
  Site widest_span = 0;

  std::uint16_t add_actor(const Warp* warp = nullptr) {
    actors.push_back(warp);
    return static_cast<std::uint16_t>(actors.size() - 1);
  }
};

/// Who makes an access, and what they know to have happened.
struct Agent {
  Stamp stamp;
  const Clock* clock = nullptr;
  const Warp* warp = nullptr;  ///< Whose lanes' own order counts too.
};

}  // namespace lw::emulator
