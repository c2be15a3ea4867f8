// Loads, stores, atomics and cache hints.
#include <algorithm>
#include <cstring>

#include <lanewise/emulator/instructions/reduce.hpp>

namespace lw::emulator {
namespace {

constexpr std::size_t widest_access = 64;
constexpr int access_steps = 3;

bool is_strong(In in) {
  return in.has("volatile") || in.has("relaxed") || in.has("acquire") || in.has("release") ||
         in.opcode->name == "atom" || in.opcode->name == "red";
}

std::uint8_t flags_of(In in) {
  if (!is_strong(in)) return 0;
  if (in.has("volatile") && in.use == Use::computed) return Stamp::strong | Stamp::warp_scope;
  return Stamp::strong | (in.has("cta") ? Stamp::block_scope : 0) | (in.has("cluster") ? Stamp::cluster_scope : 0);
}

std::optional<Scope> acquired_scope(In in) {
  return in.has("acquire") || in.has("acq_rel") ? std::optional(scope_of(in)) : std::nullopt;
}

bool mentions(const Arg& arg, int index) {
  return (arg.kind == Arg::Kind::reg && arg.index == index) ||
         std::ranges::any_of(arg.items, [&](const Arg& item) { return mentions(item, index); });
}

/// The compiler writes atom even where nothing reads the result.
bool uses_result(Machine& m, In in) {
  if (const bool* known = std::any_cast<bool>(&m.memo())) return *known;
  bool used = false;
  for (std::size_t i = 0; in.opcode->name == "atom" && i < in.args[0].size(); ++i) {
    const Arg& result = in.args[0].item(i);
    for (In other : m.program.code) {
      for (const Arg& arg : other.args)
        used = used || (result.kind == Arg::Kind::reg && &arg != in.args.data() && mentions(arg, result.index));
    }
  }
  return m.memo().emplace<bool>(used);
}

/// In the usual reduction each block fences, and then counts itself. The one that comes last reads the others' results
/// with no second fence, since the first has just emptied its cache.
bool takes_ticket(const Machine& m, In in, u64 step) {
  return m.warp->clock.has_flushed() && !in.type.is_float() &&
         (in.has("inc") || in.has("dec") || (in.has("add") && step != 0));
}

/// One warp's load or store.
class Access {
 public:
  Access(Machine& m, In in, const Arg& address, const Arg& data)
      : bytes(data.size() * in.type.bytes()), m_(m), in_(in), address_(m.read_address(address)) {
    if (bytes == 0 || bytes > widest_access || data.size() > 8) m.refuse(in.text + " with these operands");
    m.cluster().steps += access_steps;
  }

  MemoryPlace locate(int lane) {
    const u64 address = address_.value[lane];
    const MemoryPlace place = m_.locate(in_.space, address, lane, bytes, bytes);
    if (place.region == &m_.block().shared && address % bytes == 0) {
      shared_ |= lane_bit(lane);
      offsets_[lane] = static_cast<int>(place.offset);
    }
    is_private = place.region != nullptr && place.region->space == Space::local;
    if (place.region != nullptr && place.region->block != nullptr && place.region->block != &m_.block())
      m_.visit(*place.region->block, lane, is_strong(in_) || in_.has("async"));
    return places_[count_++] = place;
  }

  /// Copies one lane's values into `data` and `origins`.
  void take(const std::array<const Register*, 8>& sources, int lane) {
    const std::size_t size = in_.type.bytes();
    for (std::size_t i = 0; i < bytes / size; ++i) {
      std::memcpy(&data[i * size], &sources[i]->value[lane], size);
      std::copy_n(sources[i]->origins(lane).begin(), size, &origins[i * size]);
    }
  }

  void release() const { m_.release(in_, std::span(places_).first(count_), bytes); }

  void count_banks(AccessKind kind) const { m_.count_banks(kind, static_cast<int>(bytes), shared_, offsets_); }

  const std::size_t bytes;
  bool is_private = false;
  std::array<std::uint8_t, widest_access> data;
  std::array<Origin, widest_access> origins;

 private:
  Machine& m_;
  In in_;
  const Register& address_;
  Mask shared_ = 0;
  std::array<int, warp_lanes> offsets_{};
  std::array<MemoryPlace, warp_lanes> places_;
  std::size_t count_ = 0;
};

std::array<const Register*, 8> read_items(Machine& m, const Arg& data) {
  std::array<const Register*, 8> sources{};
  for (std::size_t i = 0; i < data.size(); ++i) sources[i] = &m.read(data.item(i));
  return sources;
}

void load(Machine& m, In in) {
  const Arg& data = in.args[0];
  Access access(m, in, in.args[1], data);
  const int size = in.type.bytes();
  const bool strong = is_strong(in);
  Agent by = m.agent(0, flags_of(in));
  by.is_incoherent = in.has("nc");
  std::array<Register*, 8> targets{};
  for (std::size_t i = 0; i < data.size(); ++i) targets[i] = &m.write(data.item(i));
  for (const int lane : Lanes{m.active}) {
    const MemoryPlace place = access.locate(lane);
    if (strong) m.acquire(place, access.bytes, acquired_scope(in));
    by.stamp.lane = lane;
    by.clock = &m.warp->clock_of(lane);
    m.load(place, access.bytes, access.data.data(), access.origins.data(), by);
    for (std::size_t i = 0; i < data.size(); ++i) {
      u64 value = 0;
      std::memcpy(&value, &access.data[i * size], size);
      const int bits = data.item(i).bits;
      targets[i]->set(lane, widened(value, in.type) & low_bits(bits),
                      extended(&access.origins[i * size], in.type, bits));
    }
  }
  for (std::size_t i = 0; i < data.size(); ++i) targets[i]->load = access.is_private ? no_site : m.site;
  access.count_banks(AccessKind::load);
  if (strong) m.poll();
}

void store(Machine& m, In in) {
  Access access(m, in, in.args[0], in.args[1]);
  const auto sources = read_items(m, in.args[1]);
  const std::uint8_t flags = flags_of(in);
  for (const int lane : Lanes{m.active}) {
    access.take(sources, lane);
    m.store(access.locate(lane), access.bytes, access.data.data(), access.origins.data(), m.agent(lane, flags));
  }
  access.count_banks(AccessKind::store);
  if (flags != 0) access.release();
}

/// The bytes belong to the barrier's phase. Reporting them releases what the thread did before.
void store_async(Machine& m, In in) {
  Access access(m, in, in.args[0], in.args[1]);
  const auto sources = read_items(m, in.args[1]);
  const Register& signals = m.read_address(in.args[2]);
  for (const int lane : Lanes{m.active}) {
    const MemoryPlace signal = locate_mbarrier(m, in.space, signals.value[lane], lane);
    Mbarrier& barrier = mbarrier_at(m, signal, lane);
    const MemoryPlace place = access.locate(lane);
    if (place.region != nullptr && place.region != signal.region) {
      m.halt(FindingKind::illegal_form,
             "st.async needs its data and its mbarrier in the same block. Give both addresses to mapa.");
    }
    access.take(sources, lane);
    m.store(place, access.bytes, access.data.data(), access.origins.data(), engine_agent(m, barrier, lane));
    m.warp->publish(barrier.open);
    arrive(m, barrier, 0, -static_cast<s64>(access.bytes));
  }
}

void atomic(Machine& m, In in) {
  const bool returns = in.opcode->name == "atom";
  const Arg& data = in.args[returns ? 2 : 1];
  Access access(m, in, in.args[returns ? 1 : 0], data);
  const int size = in.type.bytes();
  const auto sources = read_items(m, data);
  const Register& replacement = m.read(in.has("cas") ? in.args.back() : data.item(0));
  m.result.inexact |= in.type.is_float();
  const bool observes = uses_result(m, in);
  for (const int lane : Lanes{m.active}) {
    const MemoryPlace place = access.locate(lane);
    const bool ticket = observes && takes_ticket(m, in, sources[0]->value[lane]);
    if (observes || acquired_scope(in)) m.acquire(place, access.bytes, ticket ? scope_of(in) : acquired_scope(in));
    Agent by = m.agent(lane, flags_of(in));
    by.is_blind = !observes;
    m.load(place, access.bytes, access.data.data(), access.origins.data(), by);
    for (std::size_t i = 0; i < data.size(); ++i) {
      u64 old = 0;
      std::memcpy(&old, &access.data[i * size], size);
      const Origins old_origins = extended(&access.origins[i * size], in.type, in.type.bits);
      const Sources s{lane,
                      3,
                      {old, sources[i]->value[lane], replacement.value[lane]},
                      {&old_origins, &sources[i]->origins(lane), &replacement.origins(lane)}};
      const auto [value, origins] =
          reduce(m, in, in.type, s, place.region != nullptr && place.region->space == Space::global);
      std::memcpy(&access.data[i * size], &value, size);
      std::copy_n(origins.begin(), size, &access.origins[i * size]);
      if (returns) m.write(in.args[0].item(i)).set(lane, old, old_origins);
    }
    m.store(place, access.bytes, access.data.data(), access.origins.data(), by);
  }
  access.release();
  m.poll();
}

u64 no_policy(Machine&, In, S) { return 0; }

constexpr std::string_view accessed =
    "int f16 f32 f64 v2 v4 v8 global shared* local param* const weak volatile relaxed acquire release cta cluster gpu "
    "sys nc ca cg cs lu cv wb wt L1::* L2::*";
constexpr std::string_view reduced =
    "int f16 f16x2 bf16 bf16x2 f32 f64 v2 v4 v8 global shared* relaxed acquire release acq_rel cta cluster gpu sys "
    "noftz and or xor add min max inc dec exch cas L2::*";

constexpr OpcodeRow memory_table[] = {
    {"ld", load, 2, accessed},
    {"ldu", load, 2, accessed},
    {"st", store, 2, accessed},
    {"st.async", store_async, 3, "int f32 f64 v2 v4 weak shared::cluster mbarrier::complete_tx::bytes"},
    {"atom", atomic, 3, reduced},
    {"red", atomic, 2, reduced},
    {"createpolicy", per_lane<no_policy, trace_opaque>, 1, "*"},
    {"prefetch", nothing, 0, "*"},
    {"prefetchu", nothing, 0, "*"},
    {"applypriority", nothing, 0, "*"},
    {"cp.async.bulk.prefetch", nothing, 0, "*"},
};

}  // namespace

std::span<const OpcodeRow> memory_opcodes() { return memory_table; }

}  // namespace lw::emulator
