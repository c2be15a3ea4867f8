// tcgen05's shared-memory descriptors. They have wgmma's layouts and one more, in other bits.
#pragma once

#include <lanewise/fragments/descriptor.cuh>
#include <lanewise/ptx_atoms/tcgen05/form.cuh>

namespace lw::tcgen05 {

struct SharedDescriptor : Descriptor {
  bool wide_atoms = false;  ///< The 128B swizzle moves 32 bytes at a time, over four lines. It is for MN-major tf32.
  bool absolute_leading = false;  ///< On sm_103, `leading_offset` is the address at which a line goes on.

  /// Bits 46 to 48 hold 1, which tells these from wgmma's descriptors.
  static constexpr int version_bit = 46;
  static constexpr int absolute_bit = 52;
  static constexpr int mode_bit = 61;

  constexpr bool operator==(const SharedDescriptor&) const = default;

  /// The field that names the swizzle.
  [[nodiscard]] LW_HD constexpr Word swizzle_field() const { return wide_atoms ? 1 : 2 * mode(); }

  [[nodiscard]] LW_HD constexpr DoubleWord word() const {
    return encode() << 2 >> 2 | DoubleWord{1} << version_bit | DoubleWord{absolute_leading ? 1U : 0U} << absolute_bit |
           DoubleWord{swizzle_field()} << mode_bit;
  }

  LW_HD static constexpr SharedDescriptor from_word(DoubleWord bits) {
    SharedDescriptor result{decode(bits), bits >> mode_bit == 1, (bits >> absolute_bit & 1) != 0};
    if (result.wide_atoms) result.swizzle_bytes = widest_swizzle_bytes;
    return result;
  }

  /// The address of byte `byte` of a line: a row of a K-major operand, or one k of an MN-major one.
  [[nodiscard]] LW_HD constexpr int address(Major major, int line, int byte) const {
    if (!wide_atoms) return bit_address(major, 8, major == Major::k ? line : byte, major == Major::k ? byte : line) / 8;
    const int plain = start + line / 4 * stride_offset + line % 4 * swizzle_bytes +
                      byte / swizzle_bytes * leading_offset + byte % swizzle_bytes;
    return plain ^ ((plain - base_offset * base_offset_bytes) >> 7 & 3) << 5;
  }

  /// The bit address of the element at `mn` and `k`. Under the f8f6f4 kinds, sixteen fp6 or fp4 values lie side by side
  /// at the start of each 16 bytes.
  [[nodiscard]] LW_HD constexpr int element_bit(Major major, Kind kind, Type type, int mn, int k) const {
    const int along = major == Major::k ? k : mn;
    const int per_chunk = 8 * chunk_bytes / container_bits(kind);
    return 8 * address(major, major == Major::k ? mn : k, along / per_chunk * chunk_bytes) +
           along % per_chunk * bits(type);
  }
};

/// Why no tcgen05 instruction takes `word`, or null.
LW_HD constexpr const char* descriptor_fault(DoubleWord word) {
  if ((word >> SharedDescriptor::version_bit & 7) != 1)
    return "bits 46 to 48 of a tcgen05 descriptor must hold 1, which wgmma's descriptors leave out";
  const DoubleWord mode = word >> SharedDescriptor::mode_bit;
  if (mode % 2 == 1 && mode != 1)
    return "the swizzle in bits 61 to 63 is 0 for none, 6 for 32B, 4 for 64B, 2 for 128B, or 1 for 128B in 32B atoms";
  return nullptr;
}

/// Why an operand of this type and major cannot be read through `descriptor`, or null.
LW_HD constexpr const char* descriptor_fault(const SharedDescriptor& descriptor, Type type, Major major) {
  if (descriptor.wide_atoms != (type == Type::tf32 && major == Major::mn))
    return "MN-major tf32, and nothing else, has the 128B swizzle in 32B atoms";
  const bool may_be_absolute =
      major == Major::k && descriptor.swizzle_bytes == widest_swizzle_bytes && descriptor.base_offset == 0;
  if (descriptor.absolute_leading && !may_be_absolute)
    return "an absolute leading address needs a K-major operand, the 128B swizzle and no base offset";
  return nullptr;
}

/// `view` as an mma's A or B, or as the source of a cp.
template <Operand Which, SharedTile Tile>
LW_HD constexpr SharedOperand<Tile.type, major_of(Tile, Which)> describe(SharedView<Tile> view) {
  static_assert(Tile.type != Type::tf32 || major_of(Tile, Which) == Major::k,
                "MN-major tf32 needs a swizzle that SharedTile lacks: build a SharedDescriptor with wide_atoms.");
  // The swizzles that both have are in the same bits.
  return {lw::describe<Which>(view).descriptor | DoubleWord{1} << SharedDescriptor::version_bit};
}

}  // namespace lw::tcgen05
