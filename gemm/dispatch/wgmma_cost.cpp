#include <lanewise/gemm/dispatch/wgmma_cost.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <initializer_list>

#include <lanewise/gemm/config/tile_order.cuh>

namespace lw::gemm {
namespace {

// For what the fit did not cover, from single timings: each element of a tile, where the tensor cores wait for it.
constexpr double direct_element = 0.07;
constexpr double unaligned_element = 0.15;
constexpr double activated_element = 0.04;
/// A warp waits for L2 once for each strip of C or of a residual.
constexpr double read_strip = 380;
/// Blocks of a cluster also wait for one another's epilogues.
constexpr double clustered_activation = 1.3;
/// With f32tc, sparse fp8 or an unaligned D, unclustered blocks drift so far apart that few of their reads merge.
constexpr double far_drift = 2.1;
/// Sparse multiplies wait for shared memory, at this many cycles a line, and for one another at each stage's end.
constexpr double sparse_line_cycles = 1.1;
constexpr double sparse_stage_cycles = 170;
/// An H100's 132 SMs make about this many of its larger GPCs.
constexpr double gpc_sms = 132 / 7.6;
/// Blocks have drifted half as far apart as they will after this many lines' depth of k.
constexpr double drift_lines = 350;
/// L2 begins to lose a line once this many other bytes have passed through it, and always has after the second figure.
constexpr double kept_bytes = 10e6;
constexpr double lost_bytes = 42e6;

/// The largest, and a little more where others come close, since limits never overlap perfectly.
template <int Squarings>
double soft_max(std::initializer_list<double> limits) {
  double sum = 0;
  for (double limit : limits) {
    for (int i = 0; i < Squarings; ++i) limit *= limit;
    sum += limit;
  }
  for (int i = 0; i < Squarings; ++i) sum = std::sqrt(sum);
  return sum;
}

/// Softer, for the limits that meet on the way to memory.
double softest_max(double a, double b) { return std::cbrt(a * a * a + b * b * b); }

std::size_t misalignment(long long pitch_bytes) {
  if (pitch_bytes % widest_slab_bytes == 0) return 0;
  return pitch_bytes % (2 * chunk_bytes) == 0 ? 1 : 2;
}

class Model {
 public:
  Model(const Config& config, const Problem& problem, const Schedule& schedule, const StoreTraits& store, int sm_count,
        const Coefficients& model)
      : cost_(model), config_(config), problem_(problem), schedule_(schedule), store_(store), sms_(sm_count) {}

  [[nodiscard]] double total() const {
    const double share = longest_share();
    const double unthrottled = softest_max(share, memory_bytes() * cost_.memory_byte);
    return beginning() + soft_max<3>({unthrottled, energy() + cost_.idle_energy * share}) + ending();
  }

 private:
  [[nodiscard]] double beginning() const { return cost_.launch + (cluster_.size() > 1 ? cost_.cluster_launch : 0); }

  [[nodiscard]] std::size_t misalignment_of(Operand operand) const {
    const std::size_t level = misalignment(matrix_of(problem_, operand).pitch_bytes);
    const bool is_moved =
        level > 0 && ((problem_.sparse && operand == Operand::b) || repacking_of(config_, problem_, operand));
    // Where B has n contiguous, each tile's lines start where the last tile's end.
    const bool follows =
        oriented(config_.operands, operand) == Operand::b && config_.b_order == Order::row && n_ > cols_;
    return std::max(is_moved ? 0 : level, follows ? misalignment(1LL * tile_.block.n * bytes(config_.type)) : 0);
  }

  /// The rows and columns of tiles that one GPC works on at a time. It gets a run of consecutive blocks, but clusters
  /// are dealt to the GPCs in turn, so those share a row or a column only by chance.
  [[nodiscard]] std::pair<double, double> gpc_patch() const {
    const double height = order_.band_height();
    if (cluster_.size() == 1) {
      const double down = std::min(height, gpc_clusters_);
      const double across = std::min<double>(gpc_clusters_ / down, order_.cols());
      return {std::min<double>(std::max(down, gpc_clusters_ / across), order_.rows()), across};
    }
    const auto distinct = [&](double among) {
      double unused = 1;  // The count is small and whole, so this is several times quicker than std::pow.
      for (int cluster = 0; cluster < gpc_clusters_; ++cluster) unused *= 1 - 1 / among;
      return among * (1 - unused);
    };
    return {distinct(height), distinct(std::clamp<double>(running_ / height, 1, order_.cols()))};
  }

  /// That one GPC draws from L2 for a line's depth. Its SMs' reads of the same line merge if they come close in time,
  /// and over a long k, blocks that no cluster holds in step drift apart. Stream-K's start apart.
  [[nodiscard]] double port_lines() const {
    const double length = stages_ * depth_;
    const bool drifts_far = config_.scaling == Scaling::split || (config_.sparse && promotes(config_)) || !aligned_d_;
    const bool across_k = !k_is_contiguous(config_, Operand::a) || !k_is_contiguous(config_, Operand::b);
    const double most_drift = drifts_far ? far_drift : cost_.drift * (across_k ? cost_.across_drift : 1);
    const double unclustered_drift = cluster_.size() == 1 ? most_drift * length / (length + drift_lines) : 0;
    const double drift = shared_tiles_ > 0 ? cost_.stream_k_drift * shared_tiles_ / schedule_.tiles : unclustered_drift;
    const auto lines = [&](double stage_lines, double distinct, std::size_t misalignment) {
      // Of a line's many readers some are always close, so those that time parts grow only as their root.
      const double parted = (cost_.unmerged + drift) * (std::sqrt(distinct * gpc_clusters_) - distinct);
      const double straddling = std::array{0.0, cost_.unmerged_32, cost_.unmerged_16}.at(misalignment);
      return stage_lines * std::min(gpc_clusters_, distinct + parted + straddling * (gpc_clusters_ - distinct));
    };
    const auto [down, across] = gpc_patch();
    const double b_lines = k_is_contiguous(config_, Operand::b)
                               ? std::min(1.0 * tile_.block.n * cluster_.n, n_)
                               : b_lines_ * std::min<double>(cluster_.n, std::ceil(n_ / cols_));
    return cluster_.k * (lines(a_density_ * std::min(1.0 * tile_.block.m * cluster_.m, m_), down, a_misalignment_) +
                         lines(b_lines, across, b_misalignment_));
  }

  [[nodiscard]] double multiplying() const {
    const double cycles =
        config_.sparse ? depth_ * lines_read_ * sparse_line_cycles + sparse_stage_cycles : depth_ * multiplies_;
    if (promotes(config_)) {
      // A warpgroup multiplies and promotes in turn, and only the others' multiplies can fill its gaps.
      const double promotions = 1.0 * tile_.block.k / promotion_depth(config_) * tile_.warp.m / wgmma_rows;
      const double gaps = promotions * (cost_.promotion_wait + tile_.warp.n * cost_.promoted_column);
      return soft_max<3>({cycles * cost_.multiply, cycles * cost_.multiply / consumers(tile_) + gaps});
    }
    if (lone_) return cycles * cost_.multiply * (1 + cost_.lone_warpgroup);
    return cycles * cost_.multiply * (teams(config_) == 2 && tile_.warp.m == wgmma_rows ? 1 + cost_.short_pingpong : 1);
  }

  /// For a line's depth. Lines that lie across k come in whole slabs.
  [[nodiscard]] double landed_lines(Operand operand) const {
    if (k_is_contiguous(config_, operand)) return operand == Operand::a ? rows_ : cols_;
    return round_up(operand == Operand::a ? tile_.block.m : tile_.block.n, widest_slab_bytes / bytes(config_.type));
  }

  /// For a line's depth, by the block that sends the most. Those that share an operand divide a stage's lines.
  [[nodiscard]] double sending(Operand operand) const {
    const bool is_a = operand == Operand::a;
    const bool along_k = k_is_contiguous(config_, operand);
    const double landed = is_a ? a_lines_ : b_lines_;
    const double side = along_k ? (is_a ? tile_.block.m : tile_.block.n) : landed;
    const double slabs = (along_k ? line_bytes_ : (is_a ? m_ : n_) * bytes(config_.type)) / widest_slab_bytes;
    const double cut = slabs < std::ceil(slabs) ? cost_.cut_line / std::ceil(slabs) : 0;
    const double each = (is_a ? a_misalignment_ : b_misalignment_) == 2 ? cost_.sent_line_16 : cost_.sent_line;
    return std::min(side / sharers(tile_, operand), landed) * (each + cut);
  }

  [[nodiscard]] double stage(double multiplies) const {
    const double sent = a_density_ * sending(Operand::a) + sending(Operand::b);
    const double landed = a_density_ * a_lines_ + b_lines_;
    // This block's share of the lines that come from memory, whose latency limits what one SM can have in flight.
    const double fresh = a_density_ * rows_ / (order_.cols() * cluster_.n) + cols_ / (order_.rows() * cluster_.m);
    const std::size_t misalignment = std::max(a_misalignment_, b_misalignment_);
    const double fed = soft_max<5>({multiplies, depth_ * port_lines_ * cost_.port_line});
    return soft_max<3>({fed, depth_ * sent, depth_ * fresh * cost_.fresh_line,
                        depth_ * landed * (cost_.landed_line + (misalignment > 0 ? cost_.landed_straddling : 0)),
                        depth_ * (lines_read_ + landed) * cost_.shared_line,
                        cost_.latency * (cluster_.tiles() > 1 ? 1 + cost_.cluster_latency : 1) / (tile_.stages - 1)});
  }

  /// A tile's elements, weighted by how awkward they are to store.
  [[nodiscard]] double stored() const {
    const double elements = rows_ * cols_ / (config_.gated ? 2 : 1);
    const double narrow =
        1 + (cost_.narrow_strips + (splits_sectors_ ? cost_.narrow_split_sectors : 0)) * store_.narrowness;
    if (wide_) return elements * cost_.wide_store * (config_.exchanged() ? cost_.wide_transposed_store : narrow);
    const double boxes_in_8_rows = std::ceil(cols_ / store_.strip_cols) / std::ceil(cols_ / 8);
    return elements * narrow * (splits_sectors_ ? cost_.split_sector_store : 1) *
           (config_.exchanged() ? cost_.transposed_store + cost_.thin_boxes * boxes_in_8_rows : 1);
  }

  /// What an epilogue takes beyond a plain store.
  [[nodiscard]] double slow_epilogue() const {
    double each = is_one_of(problem_.fusion.activation, Activation::none, Activation::relu) ? 0 : activated_element;
    if (cluster_.tiles() > 1) each *= clustered_activation;
    if (config_.epilogue != EpilogueKind::tma && !splits_every_tile(config_.partition)) {
      each += aligned_d_ ? (wide_ ? 0 : direct_element) : unaligned_element;
    }
    return rows_ * cols_ * each + (matrices_ > 0 ? store_.strips * read_strip : 0);
  }

  [[nodiscard]] double longest_share() const {
    const int changes = works_ + (shared_tiles_ > 0 ? 1 : 0) - 1;
    const bool hidden = teams(config_) == 2;
    const double storing = changes * (cost_.paced_tile + stored_ * cost_.paced_element + (hidden ? slow_epilogue_ : 0));
    // Narrow strips and 32-bit sums are so many stores that they hold up the other team's loads.
    const double change =
        hidden ? stored_ * (store_.narrowness + (wide_ ? cost_.wide_pingpong : 0)) * cost_.narrow_turn_element
               : slow_epilogue_ + stored_ * (cost_.changed_element + cost_.prompt_element * store_.prompt_share);
    // The first stage's multiplies cannot overlap its loads.
    const double multiplies = multiplying();
    return soft_max<4>({stages_ * stage(multiplies), storing}) + changes * (cost_.tile_change + change) +
           cost_.first_stage * multiplies;
  }

  /// Bytes that L2 loses before they are read again: A's band by the next wave, and all of B by the next band.
  [[nodiscard]] double reread_bytes() const {
    const double wave = running_ * cluster_.size() * tile_.block.m * tile_.block.n;
    const double band = std::min(m_, 1.0 * order_.band_height() * cluster_.m * tile_.block.m);
    const double width = std::min(n_, std::max(wave / band, 1.0 * tile_.block.n));
    const double height = std::min(m_, std::max(band, wave / width));
    const auto lost_over = [&](double cols) {
      const double passed = line_bytes_ * (a_density_ * height + cols) + height * cols * bytes(config_.out);
      return std::clamp((passed - kept_bytes) / (lost_bytes - kept_bytes), 0.0, 1.0);
    };
    return problem_.batches * line_bytes_ *
           (a_density_ * m_ * (n_ / width - 1) * lost_over(width) + n_ * (m_ / height - 1) * lost_over(n_));
  }

  [[nodiscard]] double memory_bytes() const {
    const double written = 1.0 * problem_.m * problem_.d_cols() * bytes(config_.out) * (cost_.write + matrices_);
    return problem_.batches * (read_once_ + written) + cost_.reread * reread_bytes_;
  }

  /// A large GEMM runs at the power limit, so its time follows its work, however that is spread over SMs.
  [[nodiscard]] double energy() const {
    const double multiply = cost_.multiply_energy * (promotes(config_)        ? cost_.promoted_energy
                                                     : is_float(config_.type) ? 1
                                                                              : cost_.integer_energy);
    const double cluster =
        cluster_.tiles() * (a_density_ * multiplies_ * multiply + lines_read_ * cost_.shared_energy) +
        port_lines_ / (gpc_clusters_ * cluster_.k) * cost_.port_energy;
    return steps_ * depth_ * order_.count() * cluster * (cluster_.tiles() > 1 ? 1 + cost_.cluster_energy : 1) / sms_ +
           (problem_.batches * read_once_ + reread_bytes_) * cost_.memory_energy;
  }

  [[nodiscard]] double ending() const {
    const double elements = rows_ * cols_;
    if (splits_) {
      return cost_.finish_launch + elements * cost_.slot_element +
             schedule_.parts * (cost_.finish_part + 4 * m_ * n_ * problem_.batches * cost_.finish_byte);
    }
    const double last_tile = stored_ * cost_.last_element + slow_epilogue_;
    if (cluster_.k > 1)
      return last_tile / cluster_.k + cost_.inbox_part * cluster_.k +
             cost_.inbox_element * round_up<int>(static_cast<int>(rows_), wgmma_rows) * tile_.block.n *
                 (cluster_.k - 1) / cluster_.k;
    if (shared_tiles_ == 0) return last_tile;
    return last_tile + cost_.relay + elements * cost_.relay_element * std::ceil(schedule_.parts / shared_tiles_);
  }

  const Coefficients& cost_;
  const Config& config_;
  const Problem& problem_;
  const Schedule& schedule_;
  const StoreTraits& store_;
  int sms_;
  Tile tile_ = config_.tile;
  Cluster cluster_ = tile_.cluster;
  Coord extents_ = oriented(config_.operands, {problem_.m, problem_.n});
  double m_ = extents_.row;
  double n_ = extents_.col;
  double line_bytes_ = 1.0 * problem_.k * bytes(problem_.type);
  double steps_ = ceil_div(problem_.k, tile_.block.k);
  double depth_ = 1.0 * tile_.block.k * bytes(problem_.type) / widest_slab_bytes;
  double rows_ = std::min(tile_.block.m, extents_.row);
  double cols_ = std::min(tile_.block.n, extents_.col);
  double a_lines_ = landed_lines(Operand::a);
  double b_lines_ = landed_lines(Operand::b);
  double a_density_ = config_.sparse ? 0.5 + 1.0 / bits(config_.type) : 1;
  double read_once_ = line_bytes_ * (a_density_ * m_ + n_);
  double running_ = std::min(schedule_.clusters, std::max(sms_ / cluster_.size(), 1));  ///< Clusters at a time.
  double gpc_share_ = running_ * std::min(gpc_sms / sms_, 1.0);
  /// In the fullest.
  double gpc_clusters_ = std::max(cluster_.size() == 1 ? gpc_share_ : std::ceil(gpc_share_ - 0.1), 1.0);
  bool wide_ = !is_half(config_.out);
  bool lone_ = teams(config_) * consumers(tile_) == 1;
  int matrices_ = int{problem_.adds_c()} + int{problem_.fusion.residual} +
                  static_cast<int>(std::ranges::count(problem_.fusion.inputs, Spread::matrix, &Input::spread));
  TileOrder order_ = tile_order(config_, problem_);
  double multiplies_ = tile_.block.m * tile_.block.n / 32.0;  ///< Cycles of the tensor cores, for one line's depth.
  double lines_read_ = 1.0 * tile_.block.m / wgmma_rows * tile_.block.n / tile_.warp.n *
                       ((config_.sparse ? 0.5 : 1) * wgmma_rows + tile_.warp.n);
  double shared_tiles_ = config_.partition == PartitionKind::stream_k ? schedule_.tiles - schedule_.whole_tiles : 0;
  std::size_t a_misalignment_ = misalignment_of(oriented(config_.operands, Operand::a));
  std::size_t b_misalignment_ = misalignment_of(oriented(config_.operands, Operand::b));
  bool aligned_d_ = config_.epilogue == EpilogueKind::tma || is_aligned(problem_, Operand::d);
  bool splits_sectors_ = misalignment(matrix_of(problem_, Operand::d).pitch_bytes) == 2;
  bool splits_ = splits_every_tile(config_.partition);
  int works_ =
      ceil_div(splits_ ? schedule_.tiles * schedule_.parts : schedule_.whole_tiles, static_cast<int>(running_));
  double stages_ = works_ * std::ceil(steps_ / (splits_ ? schedule_.parts : cluster_.k)) +
                   std::ceil(shared_tiles_ * steps_ / schedule_.parts);  ///< Of the cluster with the most to do.
  double port_lines_ = port_lines();
  double reread_bytes_ = reread_bytes();
  double stored_ = stored();
  double slow_epilogue_ = slow_epilogue();
};

}  // namespace

StoreTraits store_traits(const Config& config) {
  if (!uses_wgmma(config.pipeline)) return {};
  const bool wide = !is_half(config.out);
  const int strip_cols = wide ? 2 * group_sums(config) : strip_tile(config).cols;
  StoreTraits store{.strip_cols = strip_cols,
                    .strips = 1.0 * config.tile.warp.m / wgmma_rows * config.tile.warp.n / strip_cols,
                    .prompt_share = 1 - 1.0 * held_groups(config, false) / store_groups(config)};
  if (config.exchanged()) return store;
  if (config.epilogue != EpilogueKind::direct)
    store.narrowness = std::countr_zero(static_cast<unsigned>(widest_strip_cols / strip_cols)) / 2.0;
  if (wide && !fills_lines(config)) store.narrowness = 1;
  return store;
}

// Planning spends most of its time here, and once inlined the many questions about one problem share their work.
[[gnu::flatten]] double expected_nanoseconds(const runtime::Device& device, const Config& config,
                                             const Problem& problem, const Schedule& schedule, const StoreTraits& store,
                                             const Coefficients& model) {
  return Model(config, problem, schedule, store, std::max(device.sm_count, 1), model).total();
}

}  // namespace lw::gemm
