// One block's share of loading an operand's stages by TMA, into every block of the cluster that needs them.
#pragma once

#include <lanewise/gemm/partitioners.cuh>
#include <lanewise/ptx_atoms/bulk_copy.cuh>

namespace lw::gemm {

template <int Bytes>
__device__ __align__(widest_slab_bytes) const char zero_lines[Bytes] = {};

/// TMA fills a line outside a matrix with zeros far more slowly than it loads a real one, so it is not asked for them.
/// Past m or n their products are never stored, and past k zeros are copied from memory.
template <Config C, Operand Which>
class BoxLoader {
  static constexpr bool is_a = Which == Operand::a;
  static constexpr bool along_k = k_is_contiguous(C, Which);
  static constexpr SharedTile tile = stage_tile(C, Which);
  static constexpr int tile_lines = tile.lines();
  static constexpr int tile_slabs = tile.slabs();
  static constexpr int slab_bytes = tile.slab_bytes;
  static constexpr int line_bytes = tile.line_bytes();
  static constexpr int blocks = sharers(C.tile, Which);
  static constexpr int lines = box_lines(C, Which);
  static constexpr int boxes = boxes_down(C, Which);

 public:
  static LW_DEVICE void prefetch_edge_map(const Params& params) {
    if (edge_map_lines(params) != 0) prefetch(edge_map(params));
  }

  LW_DEVICE BoxLoader(const Params& params, const Work& work, bool skips_outside)
      : params_(params), policy_(params.streams ? CachePolicy::evict_first() : CachePolicy::sm90_unhinted()) {
    const int origin = is_a ? work.origin.row : work.origin.col;
    const int first_line = work.batch * (is_a ? params.a_batch_lines : params.b_batch_lines) + share() * lines;
    first_ = along_k ? BoxOrigin{0, first_line + origin} : BoxOrigin{origin, first_line};
    if constexpr (C.gated && !is_a) {
      up_ = params.n / 2;
      first_.y += share() * lines < tile_lines / 2 ? -origin / 2 : up_ - (origin + tile_lines) / 2;
    }
    if (!skips_outside) return;
    if constexpr (!along_k) {
      line_end_ = extent(params);
    } else if (has_edge(C, Which) && edge_map_fits(params)) {
      lines_ = max(min(extent(params) - origin, tile_lines), 0);
    }
  }

  /// That reach this block for a stage, from all that share it.
  [[nodiscard]] LW_DEVICE int stage_bytes() const { return lines_ * line_bytes; }
  LW_DEVICE void load(SharedAddress to, int k, Barrier full) const { load_lines(to, k, lines_, full); }

  /// Whether the two calls below may stand in for those above, in the stage that k ends within.
  [[nodiscard]] LW_DEVICE bool can_stop_at_k() const { return along_k || edge_map_fits(params_); }
  /// Multiplies read only `used` of that stage's depth.
  [[nodiscard]] LW_DEVICE int last_stage_bytes(int used) const { return (along_k ? lines_ : used) * line_bytes; }

  LW_DEVICE void load_last(SharedAddress to, int k, int used, Barrier full) const {
    const int count = along_k ? lines_ : params_.k - k;
    load_lines(to, k, count, full);
    if constexpr (!along_k) {
      if (count == used) return;
      // Ordinary stores would need a proxy fence, which stalls the producer.
#pragma unroll
      for (int slab = 0; slab < tile_slabs; ++slab) {
        Instruction<plain_copy_form()>::run(to + (slab * tile_lines + count) * slab_bytes,
                                            zero_lines<tile_lines * slab_bytes>, (used - count) * slab_bytes,
                                            Delivery{full}, CachePolicy::sm90_unhinted());
      }
    }
  }

 private:
  /// This block's share of the stage's first `count` lines.
  LW_DEVICE void load_lines(SharedAddress to, int k, int count, Barrier full) const {
    constexpr SharedTile stage = tile;
    const int mine = count - share() * lines;
    if (C.tile.cluster.tiles() > 1 && mine <= 0) return;
    const TensorMap& map = mine < lines ? edge_map(params_) : whole_map(params_);
#pragma unroll
    for (int i = 0; i < boxes * tile_slabs; ++i) {
      const int along = i / boxes * slab_elements(stage);
      const int stored_k = C.sparse && is_a ? k / 2 : k;
      const int x = first_.x + along;
      // Any slab can stand in for one that lies outside, and the producer has no time for a branch at each.
      const BoxOrigin box = along_k ? BoxOrigin{x + stored_k, first_.y + i % boxes * up_}
                                    : BoxOrigin{x < line_end_ ? x : 0, first_.y + k};
      const SharedAddress place = to + stage.unswizzled_offset(stage.coord((share() + i % boxes) * lines, along));
      const Delivery delivery{full, block_mask()};
      Instruction<box_load_form(C.tile, Which)>::run(place, map, box, delivery, policy_);
    }
  }

  static LW_DEVICE int edge_map_lines(const Params& params) { return is_a ? params.a_edge_lines : params.b_edge_lines; }
  /// It may not, in `Params` that `make_params` did not make for this shape.
  static LW_DEVICE bool edge_map_fits(const Params& params) {
    return edge_map_lines(params) == (along_k ? extent(params) : params.k) % lines;
  }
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

  const Params& params_;
  CachePolicy policy_;
  BoxOrigin first_{};
  int lines_ = tile_lines;      ///< Of a stage, whose products are stored.
  int line_end_ = 0x7fff'ffff;  ///< Where lines lie across k: no product from this element on is stored.
  int up_ = 0;                  ///< Lines from a gate column to its up column.
};

}  // namespace lw::gemm
