// The registers that a form reads and writes, as types.
#pragma once

#include <lanewise/ptx_atoms/form.cuh>
#include <lanewise/ptx_atoms/shared_operands.cuh>

namespace lw {

/// An operand that is spread over lanes. Matrix moves call their registers `d`, and movmatrix its source `a`.
enum class Operand : unsigned char { a, b, c, d, metadata, scale_a, scale_b };
inline constexpr int operand_count = 7;

enum class Role : unsigned char { none, a, b, accumulator, metadata, scale_a, scale_b, matrices };

/// All that decides how an operand is spread over lanes. Operands of different forms with one geometry are
/// interchangeable.
struct Geometry {
  Role role = Role::none;
  int rows = 0;
  int cols = 0;
  int bits = 0;  ///< That each element occupies.
  int matrices = 1;
  bool quad_pairs = false;
  bool transposed = false;  ///< Quad pairs: `.col` A or `.row` B. Matrix moves: `.trans`.
  bool row_halves = false;  ///< Metadata: one register describes two rows, as it does for 16-bit and 32-bit types.
  constexpr bool operator==(const Geometry&) const = default;
};

namespace detail {

LW_HD constexpr Geometry multiply_geometry(const Form& form, Operand operand) {
  const Shape shape = form.shape;
  const int width = container_bits(form);
  const bool quads = uses_quad_pairs(form);
  const int count = matrices(form);
  switch (operand) {
    case Operand::a:
      return {Role::a, shape.m, stored_k(form), width, count, quads, form.a_order == Order::col};
    case Operand::b:
      if (reads_b_from_shared(form)) return {};
      return {Role::b, shape.k, shape.n, width, count, quads, form.b_order == Order::row};
    case Operand::c:
    case Operand::d:
      return {Role::accumulator, shape.m, shape.n, bits(operand == Operand::c ? form.c : form.d), count, quads};
    case Operand::metadata:
      if (!is_sparse(form)) return {};
      return {Role::metadata, shape.m, shape.k / sparse_chunk(form), metadata_bits, 1, false, false, width >= 16};
    case Operand::scale_a:
      return is_block_scaled(form) ? Geometry{Role::scale_a, shape.m, scales_per_row(form), 8} : Geometry{};
    case Operand::scale_b:
      return is_block_scaled(form) ? Geometry{Role::scale_b, scales_per_row(form), shape.n, 8} : Geometry{};
  }
  return {};
}

/// Coordinates are those of memory, whose rows are 16 bytes long. For movmatrix they are its source's.
LW_HD constexpr Geometry matrix_move_geometry(const Form& form, Operand operand) {
  const bool is_source = operand == Operand::a && form.family == Family::movmatrix;
  if (operand != Operand::d && !is_source) return {};
  const int cols = 128 / bits(form.d);
  return {Role::matrices,          form.shape.m * form.shape.n / cols, cols, bits(form.d), form.count, false,
          form.trans && !is_source};
}

}  // namespace detail

/// Has `Role::none` where the form holds no such operand in registers, as for wgmma's B.
LW_HD constexpr Geometry geometry(const Form& form, Operand operand) {
  if (is_multiply(form)) return detail::multiply_geometry(form, operand);
  return is_matrix_move(form) ? detail::matrix_move_geometry(form, operand) : Geometry{};
}

LW_HD constexpr bool has_operand(const Form& form, Operand operand) {
  return geometry(form, operand).role != Role::none;
}

/// `Type::none` for metadata, whose entries are indices.
LW_HD constexpr Type element_type(const Form& form, Operand operand) {
  if (is_matrix_move(form)) return form.d;
  const Type types[operand_count] = {form.a, form.b, form.c, form.d, Type::none, form.scale, form.scale};
  return types[static_cast<int>(operand)];
}

LW_HD constexpr const char* name(Operand operand) {
  const char* const names[operand_count] = {"a", "b", "c", "d", "meta", "scale_a", "scale_b"};
  return names[static_cast<int>(operand)];
}

LW_HD constexpr int lanes(const Geometry& geometry) {
  return geometry.role != Role::b && geometry.rows == wgmma_rows ? warpgroup_lanes : warp_lanes;
}

LW_HD constexpr int register_bits(const Geometry& geometry) { return geometry.bits == 64 ? 64 : 32; }

/// Registers in each lane.
LW_HD constexpr int registers(const Geometry& geometry) {
  return ceil_div(geometry.matrices * geometry.rows * geometry.cols * geometry.bits,
                  lanes(geometry) * register_bits(geometry));
}

LW_HD constexpr int registers(const Form& form, Operand operand) { return registers(geometry(form, operand)); }

namespace detail {
template <Type T>
struct RegisterOf {
  using Value = Word;
};
template <>
struct RegisterOf<Type::f32> {
  using Value = float;
};
template <>
struct RegisterOf<Type::s32> {
  using Value = int;
};
template <>
struct RegisterOf<Type::f64> {
  using Value = double;
};
}  // namespace detail

/// float, int or double for those types, and a word of packed elements for the rest.
template <Type T>
using Register = typename detail::RegisterOf<T>::Value;

/// One lane's share of an operand: plain registers, in the order of the PTX vector.
template <Type T, Geometry G>
struct Fragment {
  static constexpr Type type = T;
  static constexpr Geometry geometry = G;
  static constexpr int size = registers(G);
  Register<T> reg[size > 0 ? size : 1];
};

template <Form F, Operand Which>
using FragmentOf = Fragment<element_type(F, Which), geometry(F, Which)>;

}  // namespace lw
