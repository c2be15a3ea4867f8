// One block's share of loading an operand's stages by TMA, into every block of the cluster that needs them.
#pragma once

#include <lanewise/gemm/partitioners.cuh>
#include <lanewise/ptx_atoms/bulk_copy.cuh>

namespace lw::gemm {

/// What lies past the end of k arrives as zeros. For lines past the matrix's last, see `edge_lines`.
template <Config C, Operand Which>
class BoxLoader {
  static constexpr bool is_a = Which == Operand::a;
  static constexpr bool along_k = k_is_contiguous(C, Which);
  static constexpr SharedTile tile = stage_tile(C, Which);
  static constexpr int tile_lines = tile.lines();
  static constexpr int line_bytes = tile.line_bytes();
  static constexpr int blocks = sharers(C.tile, Which);
  static constexpr bool alone = C.tile.cluster.tiles() == 1;
  static constexpr int lines = box_lines(C, Which);
  static constexpr int boxes = boxes_down(C, Which);

 public:
  static LW_DEVICE void prefetch_edge_map(const Params& params) {
    if (along_k && edge_map_lines(params) != 0) prefetch(edge_map(params));
  }

  LW_DEVICE BoxLoader(const Params& params, const Work& work, bool skips_outside)
      : map_(&whole_map(params)), policy_(params.streams ? CachePolicy::evict_first() : CachePolicy::sm90_unhinted()) {
    const int origin = is_a ? work.origin.row : work.origin.col;
    const int first_line = work.batch * (is_a ? params.a_batch_lines : params.b_batch_lines) + share() * lines;
    first_ = along_k ? BoxOrigin{0, first_line + origin} : BoxOrigin{origin, first_line};
    if constexpr (C.gated && !is_a) {
      up_ = params.n / 2;
      first_.y += share() * lines < tile_lines / 2 ? -origin / 2 : up_ - (origin + tile_lines) / 2;
    }
    if (has_edge(C, Which) && skips_outside && edge_map_fits(params)) {
      const int left = extent(params) - origin;
      const int mine = left - share() * lines;
      stage_bytes_ = max(min(left, tile_lines), 0) * line_bytes;
      if (mine < lines) map_ = &edge_map(params);
      loads_ = alone || mine > 0;
    }
  }

  /// That reach this block for each stage, from all that share it.
  [[nodiscard]] LW_DEVICE int stage_bytes() const { return stage_bytes_; }

  LW_DEVICE void load(SharedAddress to, int k, Barrier full) const {
    constexpr SharedTile stage = tile;
    if (!loads_) return;
#pragma unroll
    for (int i = 0; i < boxes * stage.slabs(); ++i) {
      const int along = i / boxes * slab_elements(stage);
      const int stored_k = C.sparse && is_a ? k / 2 : k;
      const BoxOrigin box{first_.x + along + (along_k ? stored_k : 0), first_.y + (along_k ? i % boxes * up_ : k)};
      const SharedAddress place = to + stage.unswizzled_offset(stage.coord((share() + i % boxes) * lines, along));
      const Delivery delivery{full, block_mask()};
      Instruction<box_load_form(C.tile, Which)>::run(place, *map_, box, delivery, policy_);
    }
  }

 private:
  static LW_DEVICE int edge_map_lines(const Params& params) { return is_a ? params.a_edge_lines : params.b_edge_lines; }
  /// It may not, in `Params` that `make_params` did not make for this m and n.
  static LW_DEVICE bool edge_map_fits(const Params& params) { return edge_map_lines(params) == extent(params) % lines; }
  static LW_DEVICE int extent(const Params& params) { return is_a ? params.m : params.n; }
  static LW_DEVICE const TensorMap& whole_map(const Params& params) { return is_a ? params.a_map : params.b_map; }
  static LW_DEVICE const TensorMap& edge_map(const Params& params) {
    return is_a ? params.a_edge_map : params.b_edge_map;
  }

  static LW_DEVICE int rank() { return GridPlace<C.tile>::rank(); }

  static LW_DEVICE int share() {
    constexpr Cluster cluster = C.tile.cluster;
    const Coord place = TileOrder::place_in_cluster(cluster, rank());
    return is_a ? place.col : place.row;
  }

  static LW_DEVICE unsigned short block_mask() {
    constexpr int rank_step = TileOrder::rank_at(C.tile.cluster, is_a ? col(1) : row(1));
    Word mask = 0;
#pragma unroll
    for (int i = 0; i < blocks; ++i) mask |= 1U << (rank() + (i - share()) * rank_step);
    return static_cast<unsigned short>(mask);
  }

  const TensorMap* map_;
  CachePolicy policy_;
  BoxOrigin first_{};
  int stage_bytes_ = tile_lines * line_bytes;
  int up_ = 0;  ///< Lines from a gate column to its up column.
  bool loads_ = true;
};

}  // namespace lw::gemm
