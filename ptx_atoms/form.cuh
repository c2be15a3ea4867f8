// The one description of an instruction form. Spelling, rules, registers, wrappers and layouts all derive from it.
#pragma once

#include <lanewise/ptx_atoms/families.cuh>
#include <lanewise/ptx_atoms/types.cuh>

namespace lw {

/// Which index of a logical matrix varies slowest: PTX's `.row` and `.col`.
enum class Order : unsigned char { row, col };
enum class Sparsity : unsigned char { dense, sparse, ordered };
enum class BitOp : unsigned char { none, and_popc, xor_popc };
enum class Kind : unsigned char { none, f8f6f4, mxf8f6f4, mxf4, mxf4nvf4 };
/// f64 forms only. `unspecified` behaves as `rn`.
enum class Rounding : unsigned char { unspecified, rn, rz, rm, rp };
/// ldmatrix sources that hold sixteen narrow elements, then padding, in each 16-byte row.
enum class Packing : unsigned char { none, b6x16_p32, b4x16_p64 };
enum class Cache : unsigned char { none, ca, cg };
enum class Direction : unsigned char { load, store };
enum class BarrierOp : unsigned char { none, init, arrive, arrive_remote, arrive_expect_tx, try_wait_parity };

inline constexpr int wgmma_rows = 64;
inline constexpr int widest_wgmma_n = 256;
/// Of one entry of a sparse form's metadata.
inline constexpr int metadata_bits = 4;

struct Shape {
  int m = 0;
  int n = 0;
  int k = 0;
  constexpr bool operator==(const Shape&) const = default;
};

/// Everything that an opcode says. Fields that a family does not use keep their defaults.
struct Form {
  Family family = Family::mma;
  Shape shape;  ///< For sparse forms, k is the dense extent.

  // Multiplies. wgmma has c equal to d. Matrix moves keep their element type in d.
  Type d = Type::none;
  Type a = Type::none;
  Type b = Type::none;
  Type c = Type::none;
  Order a_order = Order::row;
  Order b_order = Order::col;
  Sparsity sparsity = Sparsity::dense;
  bool satfinite = false;
  BitOp bit_op = BitOp::none;
  Rounding rounding = Rounding::unspecified;
  Kind kind = Kind::none;
  Type scale = Type::none;  ///< Set exactly for block-scaled forms.
  int scale_vec = 0;        ///< As spelled: 0 where the opcode leaves it to the default. See `scales_per_row`.

  // Matrix moves.
  int count = 1;
  bool trans = false;
  Packing packing = Packing::none;

  // Copies.
  Cache cache = Cache::none;
  bool cache_hint = false;
  int prefetch_bytes = 0;
  Direction direction = Direction::load;
  int tensor_rank = 0;  ///< 0 for a plain bulk copy, 2 for a 2-D TMA copy.
  bool multicast = false;

  BarrierOp barrier_op = BarrierOp::none;

  bool to_own_block = false;  ///< A bulk load that writes `.shared::cta`, and not `.shared::cluster`.

  constexpr bool operator==(const Form&) const = default;
};

LW_HD constexpr FamilyTraits traits(const Form& form) { return traits(form.family); }
LW_HD constexpr bool is_multiply(const Form& form) { return traits(form).purpose == Purpose::multiply; }
LW_HD constexpr bool is_matrix_move(const Form& form) { return traits(form).purpose == Purpose::matrix_move; }
LW_HD constexpr bool runs_on_warpgroup(const Form& form) { return traits(form).issuer == Issuer::warpgroup; }
/// B is then reached through a descriptor, and has no registers.
LW_HD constexpr bool reads_b_from_shared(const Form& form) { return traits(form).b == Storage::shared; }
LW_HD constexpr bool may_read_a_from_shared(const Form& form) { return traits(form).a == Storage::registers_or_shared; }
LW_HD constexpr bool is_sparse(const Form& form) { return form.sparsity != Sparsity::dense; }
LW_HD constexpr bool is_block_scaled(const Form& form) { return form.scale != Type::none; }

/// f16 m8n8k4, where each pair of quads computes a product of its own.
LW_HD constexpr bool uses_quad_pairs(const Form& form) {
  return form.family == Family::mma && form.shape == Shape{8, 8, 4} && form.a == Type::f16;
}

LW_HD constexpr int lanes(const Form& form) { return runs_on_warpgroup(form) ? warpgroup_lanes : warp_lanes; }

/// Products that one instruction computes, or matrices that it moves.
LW_HD constexpr int matrices(const Form& form) { return uses_quad_pairs(form) ? 4 : form.count; }

/// Columns of A that its registers or tile hold: half of k for a sparse form.
LW_HD constexpr int stored_k(const Form& form) { return is_sparse(form) ? form.shape.k / 2 : form.shape.k; }

/// Multiply-adds in one instruction. A sparse form counts its zeros, as vendors' rates do.
LW_HD constexpr int multiply_adds(const Form& form) {
  return matrices(form) * form.shape.m * form.shape.n * form.shape.k;
}

/// Bits that an element of A or B occupies. The f8f6f4 kinds pad fp6 and fp4 to a byte.
LW_HD constexpr int container_bits(const Form& form) {
  return is_one_of(form.kind, Kind::f8f6f4, Kind::mxf8f6f4) ? 8 : bits(form.a);
}

/// Where the encoding of `type` starts in its container: padded e2m1 sits in the middle of its byte.
LW_HD constexpr int container_shift(const Form& form, Type type) {
  return type == Type::e2m1 && container_bits(form) == 8 ? 2 : 0;
}

/// Dense columns of a sparse A that one metadata entry describes. Half of them are stored.
LW_HD constexpr int sparse_chunk(const Form& form) {
  const int width = container_bits(form);
  if (width == 32) return 2;
  return width == 4 ? 8 : 4;
}

/// How many values the sparsity selector takes: a quad has 32 metadata entries, of which two rows use some.
LW_HD constexpr int selector_count(const Form& form) {
  return is_sparse(form) ? 16 * sparse_chunk(form) / form.shape.k : 1;
}

/// What `scale_vec` means where a block-scaled opcode leaves it out.
LW_HD constexpr int default_scale_vec(Kind kind) { return kind == Kind::mxf8f6f4 ? 1 : 2; }

/// Scale factors for each row of A and each column of B.
LW_HD constexpr int scales_per_row(const Form& form) {
  if (!is_block_scaled(form)) return 0;
  return form.scale_vec != 0 ? form.scale_vec : default_scale_vec(form.kind);
}

/// Which lanes of each quad, and which bytes of their register, supply a block-scaled form's factors.
struct ScaleSelector {
  static constexpr int bytes = 4;  ///< `byte` is below this, and `thread` below one of the next two.
  static constexpr int a_threads = 2;
  static constexpr int b_threads = 4;

  int byte = 0;
  int thread = 0;
  constexpr bool operator==(const ScaleSelector&) const = default;
};

/// A multiply's immediate operands, which are no part of its opcode.
struct Immediates {
  int selector = 0;       ///< Sparse forms: which lanes of each quad supply the metadata.
  bool negate_a = false;  ///< Floating-point wgmma.
  bool negate_b = false;
  ScaleSelector scale_a;
  ScaleSelector scale_b;
  constexpr bool operator==(const Immediates&) const = default;
};

/// Which index of a wgmma operand is contiguous in shared memory.
enum class Major : unsigned char { k, mn };

}  // namespace lw
