// Conversions and tests of addresses.
#include <lanewise/emulator/instructions/each_lane.hpp>

namespace lw::emulator {
namespace {

u64 convert_address(Machine&, In in, S s) {
  if (has_short_addresses(in.space)) return lengthened(s.value[0]);
  if (window_of(in.space) == 0) return s.value[0];
  return within_window(s.value[0]) + (in.has("to") ? 0 : window_of(in.space));
}

u64 is_in_space(Machine&, In in, S s) { return space_of(s.value[0]) == in.space ? 1 : 0; }
u64 map_address(Machine&, In, S s) { return with_rank(s.value[0], s.value[1] & low_bits(32)); }
u64 rank_of(Machine& m, In, S s) { return rank_in(s.value[0], m.block().rank); }

constexpr OpcodeRow address_table[] = {
    {"cvta", per_lane<convert_address, trace_opaque>, 2, "to global shared* local param* const u32 u64"},
    {"isspacep", per_lane<is_in_space, trace_opaque>, 2, "global shared* local"},
    {"mapa", per_lane<map_address, trace_opaque>, 3, "shared::cluster u32 u64"},
    {"getctarank", per_lane<rank_of, trace_opaque>, 2, "shared::cluster u32 u64"},
};

}  // namespace

std::span<const OpcodeRow> address_opcodes() { return address_table; }

}  // namespace lw::emulator
