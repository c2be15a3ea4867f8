// The layout of every operand, by rule.
#pragma once

#include <lanewise/fragments/layout.cuh>
#include <lanewise/ptx_atoms/registers.cuh>

namespace lw {
namespace detail {

LW_HD constexpr Coord swapped(Coord at) { return {at.col, at.row, at.matrix}; }

LW_HD constexpr Layout transposed(Layout layout) {
  for (int bit = 0; bit < Axis::most_bits; ++bit) {
    layout.slot.basis[bit] = swapped(layout.slot.basis[bit]);
    layout.reg.basis[bit] = swapped(layout.reg.basis[bit]);
    layout.lane.basis[bit] = swapped(layout.lane.basis[bit]);
  }
  return layout;
}

/// The pattern behind nearly every operand. A quad holds a row, each lane `run` neighbouring elements of it, and the
/// eight quads hold eight rows. That block repeats down 16 rows, then across; warps take 16 rows each.
LW_HD constexpr Layout quad_rows(int rows, int cols, int per_register, int run) {
  Layout layout;
  layout.slot.extend(col(1), per_register);
  layout.reg.extend(col(per_register), run / per_register);
  layout.reg.extend(row(8), rows > 8 ? 2 : 1).extend(col(4 * run), cols / (4 * run));
  layout.lane.extend(col(run), 4).extend(row(1), 8).extend(row(16), ceil_div(rows, 16));
  return layout;
}

/// f16 m8n8k4. Lanes 4q to 4q+3 and 16 further on compute product q; the upper quad takes rows, or columns, 4 to 7.
LW_HD constexpr Layout quad_pair_layout(const Geometry& g) {
  const auto pair_lanes = [](Coord bit0, Coord bit1) { return Axis{bit0, bit1, matrix(1), matrix(2), row(4)}; };
  if (g.role == Role::accumulator) {
    if (g.bits == 16) return {.slot = {col(1)}, .reg = {col(2), col(4)}, .lane = pair_lanes(row(1), row(2))};
    return {.reg = {col(1), row(2), col(4)}, .lane = pair_lanes(row(1), col(2))};
  }
  const Layout a = g.transposed ? Layout{.slot = {row(1)}, .reg = {row(2)}, .lane = pair_lanes(col(1), col(2))}
                                : Layout{.slot = {col(1)}, .reg = {col(2)}, .lane = pair_lanes(row(1), row(2))};
  return g.role == Role::a ? a : transposed(a);
}

/// Columns count 4-bit entries. A quad describes rows r and r + 8; lanes that it does not need go to the selector.
LW_HD constexpr Layout metadata_layout(const Geometry& g, int selector) {
  Layout layout;
  layout.slot = {col(1), col(2), g.row_halves ? row(8) : col(4)};
  if (!g.row_halves) layout.lane.push(row(8));
  const int per_lane = g.row_halves ? 4 : 8;
  layout.lane.extend(col(per_lane), g.cols / per_lane);
  layout.lane.selected = selector * layout.lane.size;
  layout.lane.extend({}, 4 / layout.lane.size).extend(row(1), 8).extend(row(16), g.rows / 16);
  return layout;
}

LW_HD constexpr Layout scale_layout(const Geometry& g, ScaleSelector selector) {
  const bool of_a = g.role == Role::scale_a;
  Layout layout;
  layout.slot.extend(col(1), of_a ? g.cols : g.rows);
  layout.slot.extend({}, ScaleSelector::bytes / layout.slot.size).selected = selector.byte;
  layout.lane = {of_a ? row(8) : Coord{}, Coord{}, row(1), row(2), row(4)};
  layout.lane.selected = selector.thread * (of_a ? 2 : 1);
  return of_a ? layout : transposed(layout);
}

LW_HD constexpr Layout matrix_move_layout(const Geometry& g) {
  const int per_register = 32 / g.bits;
  Layout layout;
  if (!g.transposed) {
    layout = quad_rows(g.rows, g.cols, per_register, per_register);
  } else if (g.rows == g.cols) {
    layout = transposed(quad_rows(g.cols, g.rows, per_register, per_register));
  } else {
    // stmatrix m16n8: an accumulator's four elements, narrowed to the bytes of one register.
    const Layout accumulator = quad_rows(g.cols, g.rows, 1, 2);
    layout = transposed({.slot = accumulator.reg, .lane = accumulator.lane});
  }
  layout.reg.extend(matrix(1), g.matrices);
  return layout;
}

}  // namespace detail

/// A is M x K (M x K/2 as stored, if sparse), B is K x N, and C and D are M x N.
LW_HD constexpr Layout layout_of(const Geometry& g, const Immediates& immediates = {}) {
  if (g.role == Role::none) return {};
  if (g.quad_pairs) return detail::quad_pair_layout(g);
  const int per_register = register_bits(g) / g.bits;
  switch (g.role) {
    case Role::a:
      return detail::quad_rows(g.rows, g.cols, per_register, per_register);
    case Role::b:
      return detail::transposed(detail::quad_rows(g.cols, g.rows, per_register, per_register));
    case Role::accumulator:
      return detail::quad_rows(g.rows, g.cols, per_register, 2);
    case Role::metadata:
      return detail::metadata_layout(g, immediates.selector);
    case Role::scale_a:
      return detail::scale_layout(g, immediates.scale_a);
    case Role::scale_b:
      return detail::scale_layout(g, immediates.scale_b);
    default:
      return detail::matrix_move_layout(g);
  }
}

LW_HD constexpr Layout layout_of(const Form& form, Operand operand, const Immediates& immediates = {}) {
  return layout_of(geometry(form, operand), immediates);
}

/// For ldmatrix and stmatrix: the row whose address each lane supplies. Lanes from `size` on are ignored.
LW_HD constexpr Axis address_lanes(const Form& form) {
  const Geometry g = geometry(form, Operand::d);
  return Axis().extend(row(1), g.rows).extend(matrix(1), g.matrices);
}

/// The layouts of all of a form's operands. Those that it lacks are empty.
struct FormLayouts {
  Layout of[operand_count];

  constexpr bool operator==(const FormLayouts&) const = default;
  LW_HD constexpr Layout& operator[](Operand operand) { return of[static_cast<int>(operand)]; }
  LW_HD constexpr const Layout& operator[](Operand operand) const { return of[static_cast<int>(operand)]; }
};

LW_HD constexpr FormLayouts layouts_of(const Form& form, const Immediates& immediates = {}) {
  FormLayouts layouts;
  for (int i = 0; i < operand_count; ++i) layouts.of[i] = layout_of(form, static_cast<Operand>(i), immediates);
  return layouts;
}

/// `layouts` with the lanes and bytes that `immediates` select. Their bases do not depend on the selectors.
LW_HD constexpr FormLayouts with_selectors(FormLayouts layouts, const Form& form, const Immediates& immediates) {
  const FormLayouts chosen = layouts_of(form, immediates);
  for (int i = 0; i < operand_count; ++i) {
    layouts.of[i].lane.selected = chosen.of[i].lane.selected;
    layouts.of[i].slot.selected = chosen.of[i].slot.selected;
  }
  return layouts;
}

}  // namespace lw
