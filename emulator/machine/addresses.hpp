// How an address names a state space, and a block of the cluster.
#pragma once

#include <algorithm>
#include <cstdint>

#include <lanewise/emulator/buffer.hpp>
#include <lanewise/emulator/ptx/program.hpp>

namespace lw::emulator {

// The upper words of generic addresses. Any other is a global one's.
inline constexpr std::uint64_t shared_window = std::uint64_t{0x7e} << 48;
inline constexpr std::uint64_t local_window = std::uint64_t{0x7f} << 48;
inline constexpr std::uint64_t code_window = std::uint64_t{0x7d} << 48;

/// 0 for the spaces whose addresses are generic already.
constexpr std::uint64_t window_of(Space space) {
  return space == Space::shared ? shared_window : space == Space::local ? local_window : 0;
}
constexpr std::uint32_t within_window(std::uint64_t address) { return static_cast<std::uint32_t>(address); }
constexpr Space space_of(std::uint64_t generic) {
  const std::uint64_t window = generic - within_window(generic);
  return window == shared_window ? Space::shared : window == local_window ? Space::local : Space::global;
}

/// Parameters and constants also have 32-bit addresses. Each lies in the middle of a range that its region's number
/// picks, so that a stray index still names it.
inline constexpr int short_range_bits = 17;
inline constexpr std::uint32_t short_window = 1U << 30;
constexpr bool has_short_addresses(Space space) { return space == Space::param || space == Space::constant; }
constexpr std::uint32_t short_address_of(std::size_t region) {
  return short_window + ((2 * static_cast<std::uint32_t>(region) + 1) << (short_range_bits - 1));
}
/// Any other address stays as it is.
constexpr std::uint64_t lengthened(std::uint64_t address) {
  return address / short_window == 1 ? address_of((address - short_window) >> short_range_bits) + address : address;
}

/// The byte of a shared address from this bit up holds a block's rank, and `rank_mark` to tell rank 0 from the 0 that
/// stands for one's own. The rank lies where a GPU has it, since kernels clear its low bit to reach a pair's even
/// block.
inline constexpr int rank_shift = 24;
inline constexpr std::uint32_t rank_mark = 0x20;
inline constexpr std::uint64_t highest_rank = rank_mark - 1;

constexpr std::uint32_t shared_offset(std::uint64_t address) { return address & ((1U << rank_shift) - 1); }
constexpr std::size_t rank_in(std::uint64_t address, std::size_t own_rank) {
  const std::uint32_t field = within_window(address) >> rank_shift;
  return field == 0 ? own_rank : field & ~rank_mark;
}
constexpr std::uint64_t with_rank(std::uint64_t address, std::uint64_t rank) {
  return (address - within_window(address)) | (std::min(rank, highest_rank) | rank_mark) << rank_shift |
         shared_offset(address);
}

/// Writes a variable's initial value. `addresses` are those of the variables declared before it.
void initialise(std::span<std::uint8_t> bytes, const Variable& variable, std::span<const Address> addresses);

}  // namespace lw::emulator
