// One block's share of loading an operand's stages by TMA, into every block of the cluster that needs them.
#pragma once

#include <lanewise/fragments/elements.cuh>
#include <lanewise/gemm/partitioners.cuh>
#include <lanewise/ptx_atoms/bulk_copy.cuh>

namespace lw::gemm {

/// TMA fills a line outside a matrix with zeros far more slowly than it loads a real one, so such lines are left out.
/// Past m or n their products are never stored, and past k the producer writes the zeros itself.
template <Config C, Operand Which>
class BoxLoader {
  static constexpr bool is_a = Which == Operand::a;
  static constexpr bool along_k = k_is_contiguous(C, Which);
  static constexpr SharedTile tile = stage_tile(C, Which);
  static constexpr int tile_lines = tile.lines();
  static constexpr int tile_slabs = tile.slabs();
  static constexpr int slab_bytes = tile.slab_bytes;
  static constexpr int slab_width = slab_elements(tile);
  static constexpr int depth = C.tile.block.k;
  static constexpr int blocks = sharers(C.tile, Which);
  static constexpr int lines = box_lines(C, Which);
  static constexpr int boxes = boxes_down(C, Which);
  static constexpr bool stops_at_k = clears_past_k(C, Which);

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
    const int inside = max(extent(params) - origin, 0);
    if constexpr (along_k) {
      if (has_edge(C, Which) && skips_outside && edge_map_fits(params)) wanted_.lines = min(inside, tile_lines);
    } else {
      if (skips_outside) wanted_.slabs = min(ceil_div(inside, int{slab_width}), tile_slabs);
    }
  }

  /// That reach this block for the stage at `k`, from all that share it.
  [[nodiscard]] LW_DEVICE int stage_bytes(int k) const { return loaded(k).lines * loaded(k).slabs * slab_bytes; }

  /// A whole warp calls this before the stage's barrier is told of its loads. It does nothing but in the last stage.
  LW_DEVICE void clear_past_k(SharedAddress stage, int k) const {
    if constexpr (stops_at_k) {
      if (k + depth <= params_.k) return;
      const Part part = loaded(k);
#pragma unroll 1
      for (int slab = along_k ? part.slabs : 0; slab < wanted_.slabs; ++slab) {
        const int start = slab * tile_lines;
        clear_lines(stage, start + (along_k ? 0 : part.lines), start + wanted_.lines);
      }
      fence_async_proxy();
      __syncwarp();
    }
  }

  LW_DEVICE void load(SharedAddress to, int k, Barrier full) const {
    constexpr SharedTile stage = tile;
    const Part part = loaded(k);
    const int mine = part.lines - share() * lines;
    if (C.tile.cluster.tiles() > 1 && mine <= 0) return;
    const TensorMap& map = mine < lines ? edge_map(params_) : whole_map(params_);
#pragma unroll
    for (int i = 0; i < boxes * tile_slabs; ++i) {
      if (i / boxes >= part.slabs) break;
      const int along = i / boxes * slab_width;
      const int stored_k = C.sparse && is_a ? k / 2 : k;
      const BoxOrigin box{first_.x + along + (along_k ? stored_k : 0), first_.y + (along_k ? i % boxes * up_ : k)};
      const SharedAddress place = to + stage.unswizzled_offset(stage.coord((share() + i % boxes) * lines, along));
      const Delivery delivery{full, block_mask()};
      Instruction<box_load_form(C.tile, Which)>::run(place, map, box, delivery, policy_);
    }
  }

 private:
  /// A stage's first lines, in its first slabs.
  struct Part {
    int lines = tile_lines;
    int slabs = tile_slabs;
  };

  [[nodiscard]] LW_DEVICE Part loaded(int k) const {
    Part part = wanted_;
    if constexpr (stops_at_k && along_k) {
      part.slabs = min(max(ceil_div(params_.k - k, int{slab_width}), 1), tile_slabs);
    } else if constexpr (stops_at_k) {
      if (edge_map_fits(params_)) part.lines = min(params_.k - k, tile_lines);
    }
    return part;
  }

  /// Whole lines need no swizzle.
  static LW_DEVICE void clear_lines(SharedAddress stage, int begin, int end) {
#pragma unroll 4
    for (int byte = begin * slab_bytes + lane_index() * chunk_bytes; byte < end * slab_bytes;
         byte += warp_lanes * chunk_bytes)
      asm volatile("st.shared.v4.b32 [%0], {0, 0, 0, 0};" ::"r"((stage + byte).value) : "memory");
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
  Part wanted_;  ///< Whose products are stored.
  int up_ = 0;   ///< Lines from a gate column to its up column.
};

}  // namespace lw::gemm
