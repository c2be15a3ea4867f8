// What the host tells a check kernel. Each block, or cluster, runs one trial: raw words in, raw words out.
#pragma once

#include <lanewise/fragments/shared_tile.cuh>
#include <lanewise/ptx_atoms/registers.cuh>
#include <lanewise/ptx_atoms/tensor_map.cuh>

namespace lw::validators {

/// Outputs and shared memory start as this byte, so that what an instruction fails to write shows.
inline constexpr unsigned char poison_byte = 0xa5;
inline constexpr Word poison_word = poison_byte * 0x01010101U;

/// A kernel's shared-memory image starts at a multiple of this.
inline constexpr int shared_alignment = widest_swizzle_period;

/// The dynamic shared memory to launch with, so that an image of `image_bytes` fits once it is aligned.
LW_HD constexpr int launch_shared_bytes(int image_bytes) { return image_bytes + shared_alignment; }

/// Chooses among the ways in which one kernel can issue its form.
struct Choice {
  int branch = 0;
  int value = 0;  ///< wgmma: scale-d. Multicast: the mask of blocks.
  int bytes = 0;  ///< cp.async: the size of each copy.
  DoubleWord descriptor_a = 0;
  DoubleWord descriptor_b = 0;
};

struct CheckLaunch {
  const Word* inputs;
  Word* outputs;
  int* sms;               ///< Where each trial ran.
  const TensorMap* maps;  ///< One for each trial, for TMA.
  int input_words;
  int output_words;
  Choice choice;
};

/// The part of a multiply's issue that is fixed when it is compiled.
struct Branch {
  Immediates immediates;
  bool a_in_shared = false;
  Major a_major = Major::k;
  Major b_major = Major::k;
  constexpr bool operator==(const Branch&) const = default;
};

LW_HD constexpr int image_words(const Form& form, Operand operand) {
  const Geometry g = geometry(form, operand);
  return lanes(g) * registers(g) * register_bits(g) / 32;
}

/// A multiply's trial holds the register image of each input, in `Operand`'s order, and then shared memory.
LW_HD constexpr int image_offset(const Form& form, int operand_index) {
  int offset = 0;
  for (int i = 0; i < operand_index; ++i) {
    if (static_cast<Operand>(i) != Operand::d) offset += image_words(form, static_cast<Operand>(i));
  }
  return offset;
}

/// A trial of ldmatrix or stmatrix holds each lane's byte offset, then the shared memory or the registers to move.
inline constexpr int matrix_move_shared_bytes = 1024;

/// One lane's copy, or the one bulk copy. For TMA, `from` and `to` are the box's x and y.
struct CopyOrder {
  int from;
  int to;
  int bytes;  ///< cp.async: those to read. Bulk copies: the size.
  int padding;
};

/// A cp.async trial holds an order for each lane of each group, then the source. Each group fills its own part of
/// shared memory.
inline constexpr int cp_async_groups = 2;
inline constexpr int cp_async_part_bytes = 1024;
enum class CpAsyncMode : unsigned char { whole, source_bytes, ignore_source };
inline constexpr int cp_async_modes = 3;

/// A bulk copy's trial holds its order, then the source. Its output is this much memory for each block.
inline constexpr int bulk_bytes = 4096;

/// In the cluster of a bulk copy's trial.
LW_HD constexpr int bulk_blocks(const Form& form) { return form.multicast ? 2 : 1; }

/// An mbarrier trial runs on a cluster of blocks of one thread. Shared memory holds what a copy brings, then the
/// barrier.
inline constexpr int barrier_blocks = 2;
inline constexpr int barrier_copy_bytes = 16;
inline constexpr int barrier_steps = 7;

struct BarrierScript {
  Word count;               ///< Of the arrivals that end a phase.
  Word ops[barrier_steps];  ///< Each a `BarrierOp`.
};

/// What one step writes. Bit p says that try_wait passes for parity p.
struct BarrierObservations {
  Word after_arrival;
  Word after_copy;
};

/// An anchor's trial holds lines of this many f64 values along k: rows of A or columns of B. Its branch is the
/// `Operand`.
inline constexpr int f64_anchor_line = 4;

}  // namespace lw::validators
