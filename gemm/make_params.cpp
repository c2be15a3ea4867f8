#include <lanewise/gemm/make_params.hpp>

#include <cstdint>

#include <lanewise/runtime/tensor_map.hpp>

namespace lw::gemm {
namespace {

int batch_lines(const GlobalMatrix& matrix) { return static_cast<int>(matrix.batch_bytes / matrix.pitch_bytes); }

TensorMap map_of(const GlobalMatrix& matrix, int batches, const SharedTile& tile, int box_lines, int promotion_bytes) {
  return runtime::encode({.base = matrix.data,
                          .type = tile.type,
                          .rows = static_cast<std::size_t>((batches - 1) * batch_lines(matrix) + matrix.lines),
                          .cols = static_cast<std::size_t>(matrix.line_elements),
                          .pitch_bytes = static_cast<std::size_t>(matrix.pitch_bytes),
                          .box_rows = box_lines,
                          .box_cols = slab_elements(tile),
                          .swizzle_bytes = tile.slab_bytes,
                          .l2_promotion_bytes = promotion_bytes});
}

bool is_read_once(const Config& config, Operand operand, int m, int n) {
  const Tile& tile = config.tile;
  return operand == Operand::a ? n <= tile.block.n * tile.cluster.n : m <= tile.block.m * tile.cluster.m;
}

void describe_boxes(const Config& config, Operand operand, const GlobalMatrix& matrix, int batches, bool is_stream,
                    TensorMap& whole, TensorMap& edge) {
  const SharedTile tile = stage_tile(config, operand);
  // Fetching the next stage's part of each line hides some of memory's latency, but costs dearly on unaligned lines
  // that L2 serves more than once.
  const bool aligned = (reinterpret_cast<std::uintptr_t>(matrix.data) | matrix.pitch_bytes) % widest_slab_bytes == 0;
  const int promotion_bytes = aligned || is_stream ? 2 * widest_slab_bytes : widest_slab_bytes;
  whole = map_of(matrix, batches, tile, box_lines(config, operand), promotion_bytes);
  if (const int lines = edge_lines(config, operand, matrix.lines); lines > 0) {
    edge = map_of(matrix, batches, tile, lines, promotion_bytes);
  }
}

}  // namespace

Params make_params(const Config& config, const GlobalMatrix& a, const GlobalMatrix& b, const GlobalMatrix& d,
                   int batches) {
  const int k = config.a_order == Order::row ? a.line_elements : a.lines;
  Params params{.a = a, .b = b, .d = d, .m = d.lines, .n = d.line_elements, .k = k, .batches = batches};
  if (uses_wgmma(config.pipeline)) {
    const bool deep = k >= 1024;
    describe_boxes(config, Operand::a, a, batches, deep && is_read_once(config, Operand::a, params.m, params.n),
                   params.a_map, params.a_edge_map);
    describe_boxes(config, Operand::b, b, batches, deep && is_read_once(config, Operand::b, params.m, params.n),
                   params.b_map, params.b_edge_map);
    params.a_edge_lines = edge_lines(config, Operand::a, a.lines);
    params.b_edge_lines = edge_lines(config, Operand::b, b.lines);
    params.a_batch_lines = batch_lines(a);
    params.b_batch_lines = batch_lines(b);
  }
  if (config.epilogue == EpilogueKind::tma) params.d_map = map_of(d, 1, strip_tile(config), strip_tile(config).rows, 0);
  return params;
}

}  // namespace lw::gemm
