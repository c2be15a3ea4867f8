#include "strides.hpp"

namespace lw::python {
namespace {

struct Axis {
  std::int64_t size = 1;
  std::int64_t stride = 0;  ///< It means nothing where the size is 1.
};

/// `index` counts back from the last axis, which is 0. The axes that a view lacks have one element.
Axis axis_of(const View& view, std::size_t index) {
  const auto& [shape, strides] = view;
  if (index >= shape.size()) return {};
  const std::size_t at = shape.size() - 1 - index;
  return {shape[at], shape[at] == 1 ? 0 : strides.at(at)};
}

/// The axes from `first` to before `last`, broadcast to D's, as one axis, if one stride steps through them all.
std::optional<Axis> merged(const View& view, const View& d, std::size_t first, std::size_t last) {
  Axis whole;
  for (std::size_t index = first; index < last; ++index) {
    const Axis next{axis_of(d, index).size, axis_of(view, index).stride};
    if (whole.size == 1) whole.stride = next.stride;
    if (next.size > 1 && next.stride != whole.size * whole.stride) return std::nullopt;
    whole.size *= next.size;
  }
  return whole;
}

struct Matrices {
  std::optional<Axis> batch;
  std::optional<Axis> rows;
  Axis cols;

  /// Sets `ld` and `stride` if they lie in that order. Without gaps those are 0 and `packed`, as in stored tunings.
  bool lie(Order order, std::int64_t& ld, std::int64_t& stride) const {
    if (!batch || !rows || batch->stride < 0) return false;
    const Axis lines = order == Order::row ? *rows : cols;
    const Axis along = order == Order::row ? cols : *rows;
    const std::int64_t pitch = lines.size > 1 ? lines.stride : along.size;
    if ((along.size > 1 && along.stride != 1) || pitch < along.size) return false;
    ld = pitch == along.size ? 0 : pitch;
    stride = batch->size == 1 || batch->stride == pitch * lines.size ? gemm::packed : batch->stride;
    return true;
  }

  /// The same in either order, with `order` as the first to try.
  bool lie_either_way(Order& order, std::int64_t& ld, std::int64_t& stride) const {
    if (lie(order, ld, stride)) return true;
    order = order == Order::row ? Order::col : Order::row;
    return lie(order, ld, stride);
  }
};

/// The axes from 1 to before `first_batch` make up m.
std::optional<Operand> place_from(std::size_t first_batch, gemm::Problem& problem, const Views& views) {
  const std::size_t rank = views.d.first.size();
  const auto matrices = [&](const View& view) {
    return Matrices{merged(view, views.d, first_batch, rank), merged(view, views.d, 1, first_batch), axis_of(view, 0)};
  };
  const Matrices a = matrices(views.a);
  const Matrices b{merged(views.b, views.d, first_batch, rank), axis_of(views.b, 1), axis_of(views.b, 0)};
  const Matrices d = matrices(views.d);
  if (!d.lie(Order::row, problem.ldd, problem.stride_d) ||
      !gemm::batches_are_apart(d.batch->size, d.batch->stride, d.rows->size, d.cols.size,
                               std::max(problem.ldd, d.cols.size))) {
    return Operand::d;
  }
  if (views.c && !matrices(*views.c).lie(Order::row, problem.ldc, problem.stride_c)) return Operand::c;
  // Where both orders fit, k counts as the contiguous axis.
  problem.a_order = Order::row;
  problem.b_order = Order::col;
  if (a.cols.size > 0) {
    if (!a.lie_either_way(problem.a_order, problem.lda, problem.stride_a)) return Operand::a;
    if (!b.lie_either_way(problem.b_order, problem.ldb, problem.stride_b)) return Operand::b;
  }
  problem.m = gemm::checked_extent(d.rows->size);
  problem.n = gemm::checked_extent(b.cols.size);
  problem.k = gemm::checked_extent(a.cols.size);
  problem.batches = gemm::checked_extent(d.batch->size);
  return std::nullopt;
}

}  // namespace

std::optional<Operand> place(gemm::Problem& problem, const Views& views) {
  constexpr std::size_t matrix_axes = 2;
  // Matrices this tall fill their tiles, so folding them does not pay for a copy.
  constexpr int tall = 256;
  std::size_t first_batch = matrix_axes;
  while (first_batch < views.d.first.size() && axis_of(views.b, first_batch).stride == 0) ++first_batch;
  const std::optional<Operand> misfit = place_from(first_batch, problem, views);
  // Sparse weights take no batches, and the scales of A's lines are counted through all of them.
  const bool must_fold = problem.sparse || problem.scaling != gemm::Scaling::tensor;
  if (misfit && !must_fold && axis_of(views.d, 1).size >= tall && !place_from(matrix_axes, problem, views))
    return std::nullopt;
  return misfit;
}

}  // namespace lw::python
