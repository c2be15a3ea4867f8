// cp.async, bulk copies and TMA. The bytes move at once, and are marked so that using them too early is caught.
#include <algorithm>
#include <cstring>

#include <lanewise/emulator/instructions/each_lane.hpp>
#include <lanewise/fragments/banks.cuh>
#include <lanewise/ptx_atoms/rules.cuh>
#include <lanewise/reference/copies.hpp>

namespace lw::emulator {
namespace {

using In = const Instruction&;

struct Bytes {
  explicit Bytes(std::size_t count) : data(count), origins(count) {}
  std::vector<std::uint8_t> data;
  std::vector<Origin> origins;
};

u64 value_at(Machine& m, const Arg& arg, int lane) { return m.read_control(arg, "steers a copy").value[lane]; }

void copy_async(Machine& m, In in) {
  const Register& to = m.read_control(in.args[0], "is used as an address");
  const Register& from = m.read_control(in.args[1], "is used as an address");
  const auto size = static_cast<int>(in.args[2].value);
  if (!copies({.family = Family::cp_async, .cache = Cache::ca}, size))
    m.halt(FindingKind::illegal_form, fmt::format("cp.async moves 4, 8 or 16 bytes, not {}.", size));
  const bool limited = in.args.size() > (in.has("L2::cache_hint") ? 4U : 3U);
  const Register& limit = m.read_control(in.args[limited ? 3 : 2], "steers a copy");
  std::array<int, warp_lanes> offsets{};
  Mask aligned = 0;
  for (const int lane : Lanes{m.active}) {
    u64 count = limit.value[lane] & low_bits(32);
    if (limited && in.args[3].bits == 1) count = count != 0 ? 0 : size;
    if (Fault* found = count > static_cast<u64>(size) ? m.fault(FindingKind::out_of_bounds, lane, -2) : nullptr) {
      found->message =
          fmt::format("{} asks cp.async for {} source bytes of a {}-byte copy. Clamp that to between 0 and {}.",
                      m.who(lane), sign_extended(count, 32), size, size);
    }
    count = std::min<u64>(count, size);
    std::array<std::uint8_t, chunk_bytes> data{};
    std::array<Origin, chunk_bytes> origins{};
    if (count > 0)
      m.load(m.locate(Space::global, from.value[lane], lane, count, size), count, data.data(), origins.data(),
             m.agent(lane));
    const Place place = m.locate(Space::shared, to.value[lane], lane, size, size);
    m.store(place, size, data.data(), origins.data(), m.agent(lane, Stamp::in_flight));
    Thread& thread = m.warp->threads[lane];
    thread.copies.push_back({place, size, thread.copy_groups});
    offsets[lane] = static_cast<int>(place.offset);
    if (place.region != nullptr && place.offset % size == 0) aligned |= lane_bit(lane);
  }
  m.cluster().steps += 16;
  m.count_banks(static_cast<int>(AccessKind::store), size, aligned, offsets);
}

void commit(Machine& m, In) {
  for (const int lane : Lanes{m.active}) ++m.warp->threads[lane].copy_groups;
}

void wait(Machine& m, In in) {
  if (in.args.empty()) commit(m, in);
  const u64 pending = in.args.empty() ? 0 : in.args[0].value;
  for (const int lane : Lanes{m.active}) {
    Thread& thread = m.warp->threads[lane];
    thread.copy_wait = m.site;
    for (; !thread.copies.empty() && thread.copies.front().group + pending < thread.copy_groups;
         thread.copies.pop_front()) {
      m.land(thread.copies.front(), m.agent(lane).stamp);
    }
  }
}

/// Writes a load's bytes to one block or several, and reports them to the barrier in each.
void deliver(Machine& m, In in, int lane, const Bytes& bytes, std::size_t barrier_arg, int alignment,
             Swizzle swizzle = {}) {
  const u64 to = value_at(m, in.args[0], lane);
  const u64 signal = value_at(m, in.args[barrier_arg], lane);
  const bool multicast = in.has("multicast::cluster") && barrier_arg + 1 < in.args.size();
  for (const int rank :
       Lanes{multicast ? static_cast<Mask>(value_at(m, in.args[barrier_arg + 1], lane) & 0xffff) : 1}) {
    const auto in_block = [&](u64 address) {
      return multicast ? (address & low_bits(rank_shift)) | static_cast<u64>(rank + 1) << rank_shift : address;
    };
    Mbarrier& barrier = mbarrier_at(m, m.locate(Space::shared, in_block(signal), lane, 8, 8), lane);
    const Agent by = engine_agent(m, barrier, lane);
    const Place place = m.locate(Space::shared, in_block(to), lane, bytes.data.size(), alignment);
    for (std::size_t at = 0; place.region != nullptr && at < bytes.data.size(); at += chunk_bytes) {
      const Place chunk{place.region, static_cast<std::size_t>(swizzle(static_cast<int>(place.offset + at)))};
      if (chunk.offset + chunk_bytes <= place.region->bytes.size())
        m.store(chunk, chunk_bytes, &bytes.data[at], &bytes.origins[at], by);
    }
    arrive(m, barrier, 0, -std::ssize(bytes.data));
  }
}

/// A thread's bulk groups are an actor, whose time is the number of the group.
Agent bulk_agent(Machine& m, int lane) {
  Thread& thread = m.warp->threads[lane];
  if (thread.bulk_actor == 0) thread.bulk_actor = m.cluster().add_actor();
  thread.bulk_needed = thread.bulk_groups + 1;
  thread.bulk_store = m.site;
  Agent by = m.agent(lane, Stamp::engine);
  by.stamp.actor = thread.bulk_actor;
  by.stamp.time = thread.bulk_groups;
  return by;
}

/// Stores, or for cp.reduce combines, one stretch of a bulk store.
void put(Machine& m, In in, const Scalar& type, const Place& to, std::size_t count, std::uint8_t* data, Origin* origins,
         Agent by) {
  if (in.text.starts_with("cp.reduce")) {
    if (type.bits == 0 || count % type.bytes() != 0) m.refuse();
    m.result.inexact |= type.is_float();
    by.stamp.flags |= Stamp::strong;
    for (std::size_t at = 0; at < count; at += type.bytes()) {
      std::array<std::uint8_t, 8> old{};
      Origins old_origins{};
      m.load(to + at, type.bytes(), old.data(), old_origins.data(), by);
      const Origins added = extended(origins + at, type, type.bits);
      Sources s{by.stamp.lane, 2, {std::bit_cast<u64>(old)}, {&old_origins, &added}};
      std::memcpy(&s.value[1], data + at, type.bytes());
      const auto [value, from] = reduce(m, in, type, s, true);
      std::memcpy(data + at, &value, type.bytes());
      std::copy_n(from.begin(), type.bytes(), origins + at);
    }
  }
  m.store(to, count, data, origins, by);
}

void copy_bulk(Machine& m, In in) {
  for (const int lane : Lanes{m.active}) {
    const u64 size = value_at(m, in.args[2], lane) & low_bits(32);
    if (size % chunk_bytes != 0 || size > 1 << 20) {
      m.halt(size > 1 << 20 ? FindingKind::out_of_bounds : FindingKind::misaligned,
             fmt::format("a bulk copy moves a multiple of 16 bytes that fits in shared memory, not {}.", size));
    }
    m.cluster().steps += static_cast<s64>(size) / 32;
    constexpr std::size_t alignment = chunk_bytes;
    Bytes bytes(size);
    const bool loads = in.space == Space::shared;
    if (loads && (in.args.size() < 4 || in.text.starts_with("cp.reduce"))) m.refuse();
    const Space source = loads && in.text.find(".global") != std::string::npos ? Space::global : Space::shared;
    Agent by = loads ? m.agent(lane) : bulk_agent(m, lane);
    if (loads && source == Space::shared) {
      const Place signal = m.locate(Space::shared, value_at(m, in.args[3], lane), lane, 8, 8);
      by = engine_agent(m, mbarrier_at(m, signal, lane), lane);
    }
    if (size > 0)
      m.load(m.locate(source, value_at(m, in.args[1], lane), lane, size, alignment), size, bytes.data.data(),
             bytes.origins.data(), by);
    if (loads) {
      deliver(m, in, lane, bytes, 3, chunk_bytes);
    } else if (size > 0) {
      put(m, in, in.type, m.locate(Space::global, value_at(m, in.args[0], lane), lane, size, alignment), size,
          bytes.data.data(), bytes.origins.data(), by);
    }
  }
}

TensorDescription read_map(Machine& m, const Arg& arg, int lane) {
  Bytes bytes(sizeof(TensorDescription));
  m.load(m.locate(Space::generic, value_at(m, arg, lane), lane, bytes.data.size(), 64), bytes.data.size(),
         bytes.data.data(), bytes.origins.data(), m.agent(lane));
  TensorDescription map;
  std::memcpy(&map, bytes.data.data(), sizeof map);
  if (map.mark != TensorDescription::signature)
    m.refuse("a description of this CUtensorMap (give one with an --arg that has :box=)");
  if (map.rank != arg.items.size()) {
    m.halt(FindingKind::illegal_form, fmt::format("this copy has {} coordinates, but its tensor map has {} dimensions.",
                                                  arg.items.size(), map.rank));
  }
  return map;
}

/// Calls `visit(offset in the box, place in the tensor, bytes)` for the part of each row that the copy reaches.
template <class Visit>
void each_row(Machine& m, const TensorDescription& map, Direction direction, const Arg& arg, int lane,
              std::size_t box_bytes, Visit visit) {
  std::array<s64, 5> first{};
  for (std::size_t i = 0; i < map.rank; ++i) first.at(i) = sign_extended(value_at(m, arg.items[i], lane), 32);
  const auto size = static_cast<s64>(map.strides[0]);
  if (Fault* found = first[0] * size % chunk_bytes != 0 ? m.fault(FindingKind::misaligned, lane, -2) : nullptr) {
    found->message = fmt::format(
        "a box must start at a multiple of 16 bytes in its row, but this one starts at byte {}.", first[0] * size);
  }
  const s64 begin = std::max<s64>(first[0], 0);
  const s64 end = std::min<s64>(first[0] + map.box[0], reference::tma_reach(direction, map.extents[0] * size) / size);
  for (std::size_t row = 0; begin < end && row < box_bytes / (map.box[0] * size); ++row) {
    u64 address = map.base + begin * size;
    bool inside = true;
    for (std::size_t axis = 1, rest = row; axis < map.rank; rest /= map.box[axis++]) {
      const s64 at = first[axis] + static_cast<s64>(rest % map.box[axis]);
      inside = inside && at >= 0 && at < map.extents[axis];
      address += at * map.strides[axis];
    }
    const std::size_t count = (end - begin) * size;
    if (inside)
      visit((row * map.box[0] + begin - first[0]) * size, m.locate(Space::global, address, lane, count, 1), count);
  }
}

void copy_tensor(Machine& m, In in) {
  const bool loads = in.space == Space::shared;
  if (loads && in.args.size() < 3) m.refuse();
  const Arg& tensor = in.args[loads ? 1 : 0];
  for (const int lane : Lanes{m.active}) {
    const TensorDescription map = read_map(m, tensor, lane);
    const Swizzle swizzle = hardware_swizzle(static_cast<int>(map.swizzle_bytes));
    if (swizzle.bits > 0 && map.box[0] * map.strides[0] != map.swizzle_bytes)
      m.refuse("swizzled boxes that are narrower than their swizzle");
    std::size_t size = map.strides[0];
    for (const std::uint32_t side : map.box) size *= side;
    m.cluster().steps += static_cast<s64>(size) / 32;
    Bytes box(size);
    if (loads) {
      for (std::size_t i = 0; i < size; ++i) box.data[i] = reference::tma_fill(map.fill_nan, i);
      each_row(m, map, Direction::load, tensor, lane, size, [&](std::size_t at, const Place& row, std::size_t count) {
        m.load(row, count, &box.data[at], &box.origins[at], m.agent(lane));
      });
      deliver(m, in, lane, box, 2, reference::tma_alignment, swizzle);
      continue;
    }
    const Agent by = bulk_agent(m, lane);
    const Place from = m.locate(Space::shared, value_at(m, in.args[1], lane), lane, size, reference::tma_alignment);
    for (std::size_t at = 0; from.region != nullptr && at < size; at += chunk_bytes) {
      const Place chunk{from.region, static_cast<std::size_t>(swizzle(static_cast<int>(from.offset + at)))};
      if (chunk.offset + chunk_bytes <= from.region->bytes.size())
        m.load(chunk, chunk_bytes, &box.data[at], &box.origins[at], by);
    }
    each_row(m, map, Direction::store, tensor, lane, size, [&](std::size_t at, const Place& row, std::size_t count) {
      put(m, in, scalar_named(name(map.type)).value_or(Scalar{}), row, count, &box.data[at], &box.origins[at], by);
    });
  }
}

void commit_bulk(Machine& m, In) {
  for (const int lane : Lanes{m.active}) ++m.warp->threads[lane].bulk_groups;
}

void wait_bulk(Machine& m, In in) {
  for (const int lane : Lanes{m.active}) {
    const Thread& thread = m.warp->threads[lane];
    if (thread.bulk_actor == 0 || thread.bulk_groups <= in.args[0].value) continue;
    m.warp->clock.raise(thread.bulk_actor, {static_cast<std::uint32_t>(thread.bulk_groups - in.args[0].value), 0});
  }
}

constexpr std::string_view bulk =
    "shared* global mbarrier::complete_tx::bytes bulk_group multicast::cluster L2::cache_hint 1d 2d 3d 4d 5d tile "
    "add min max inc dec and or xor noftz int f16 bf16 f32 f64";

constexpr Opcode opcodes[] = {
    {"cp.async", copy_async, 3, "ca cg shared* global L2::*"},
    {"cp.async.commit_group", commit},
    {"cp.async.wait_group", wait, 1},
    {"cp.async.wait_all", wait},
    {"cp.async.bulk", copy_bulk, 3, bulk},
    {"cp.reduce.async.bulk", copy_bulk, 3, bulk},
    {"cp.async.bulk.tensor", copy_tensor, 2, bulk},
    {"cp.reduce.async.bulk.tensor", copy_tensor, 2, bulk},
    {"cp.async.bulk.commit_group", commit_bulk},
    {"cp.async.bulk.wait_group", wait_bulk, 1, "read"},
};

}  // namespace

std::span<const Opcode> copy_opcodes() { return opcodes; }

}  // namespace lw::emulator
