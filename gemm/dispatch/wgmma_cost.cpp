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
constexpr double lone_promotion_factor = 1.5;
/// Waves begin to read A and B again once those pass 0.3 of this many bytes, and always do from 1.3.
constexpr double reread_scale = 50e6;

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
double softest_max(double a, double b, double c) { return std::cbrt(a * a * a + b * b * b + c * c * c); }

std::size_t misalignment(long long pitch_bytes) {
  if (pitch_bytes % widest_slab_bytes == 0) return 0;
  return pitch_bytes % (2 * chunk_bytes) == 0 ? 1 : 2;
}

class Model {
 public:
  Model(const Config& config, const Problem& problem, const Schedule& schedule, int sm_count, const Coefficients& model)
      : cost_(model), config_(config), problem_(problem), schedule_(schedule), sms_(sm_count) {}

  [[nodiscard]] double total() const {
    const double share = longest_share();
    const double unthrottled = softest_max(share, memory_bytes() * cost_.memory_byte, lines_from_l2() * cost_.l2_line);
    return beginning() + soft_max<3>({unthrottled, energy() + cost_.idle_energy * share}) + ending();
  }

 private:
  [[nodiscard]] double beginning() const {
    return cost_.launch + (cluster_.size() > 1 ? cost_.cluster_launch : 0) +
           (cluster_.size() > 2 ? cost_.wide_cluster_launch : 0) + (lone_ ? 0 : cost_.second_warpgroup_launch) +
           depth_ * (rows_ + cols_) * cost_.first_line;
  }

  [[nodiscard]] std::size_t misalignment_of(Operand operand) const {
    const std::size_t level = misalignment(matrix_of(problem_, operand).pitch_bytes);
    return level > 0 && repacking_of(config_, problem_, operand) ? 0 : level;
  }

  /// Neighbouring SMs share a port, which merges their reads of one line as a multicast would. They keep in step and
  /// read the same B only where tiles come in pairs.
  [[nodiscard]] bool paired() const {
    const bool drifts = config_.partition == PartitionKind::stream_k || (teams(config_) == 2 && slow_epilogue() > 0);
    return cluster_.size() == 1 && blocks_down_ % 2 == 0 && !drifts && b_misalignment_ < 2;
  }

  [[nodiscard]] double line_time(std::size_t misalignment) const {
    double time = std::array{cost_.sent_line, cost_.sent_line_32, cost_.sent_line_16}.at(misalignment) *
                  std::lerp(cost_.empty_gpu, 1.0, busy_);
    if (cluster_.tiles() == 1 && misalignment == 0 && !paired()) time *= cost_.unpaired;
    if (cluster_.tiles() == 1 && misalignment == 1) time *= cost_.unicast_straddling;
    return time;
  }

  /// Over a long k, blocks that no cluster holds in step drift apart, and their reads are merged less often.
  [[nodiscard]] double landing_time(std::size_t misalignment) const {
    const bool drifts = cluster_.tiles() == 1 && misalignment == 0;
    return std::array{cost_.landed_line, cost_.landed_line_32, cost_.landed_line_16}.at(misalignment) *
           (drifts ? 1 + cost_.unicast_drift * std::min(steps_ / cluster_.k / 96, 1.0) : 1);
  }

  [[nodiscard]] double stage() const {
    const bool clustered = cluster_.tiles() > 1;
    const double lone_cost = promotes(config_) ? lone_promotion_factor : 1 + cost_.lone_warpgroup;
    const double sent = std::min(1.0 * tile_.block.m / cluster_.n, m_) * line_time(a_misalignment_) +
                        std::min(1.0 * tile_.block.n / cluster_.m, n_) * line_time(b_misalignment_);
    const double landed = (rows_ * landing_time(a_misalignment_) + cols_ * landing_time(b_misalignment_)) *
                          std::lerp(cost_.empty_gpu_landing, 1.0, busy_);
    const double team_cost = teams(config_) == 2 && tile_.warp.m == wgmma_rows ? 1 + cost_.short_pingpong : 1;
    return soft_max<4>({depth_ * multiplies_ * cost_.multiply * (lone_ ? lone_cost : team_cost),
                        cost_.issue_for_each_block * cluster_.tiles() + depth_ * sent, depth_ * landed,
                        depth_ * (lines_read_ + rows_ + cols_) * cost_.shared_line,
                        cost_.latency * (clustered ? 1 + cost_.cluster_latency : 1) / (tile_.stages - 1)}) +
           (lone_ ? cost_.stage_turn : 0);
  }

  /// From 0 to 1.
  [[nodiscard]] double narrowness() const {
    return std::countr_zero(static_cast<unsigned>(widest_strip_cols / strip_cols_)) / 2.0;
  }

  /// A tile's elements, weighted by how awkward they are to store by TMA.
  [[nodiscard]] double stored() const {
    return rows_ * cols_ * (1 + cost_.narrow_strips * narrowness()) * (splits_sectors_ ? cost_.split_sector_store : 1) *
           (config_.exchanged() ? cost_.transposed_store : 1);
  }

  /// What an epilogue takes beyond a plain store by TMA.
  [[nodiscard]] double slow_epilogue() const {
    double each = is_one_of(problem_.fusion.activation, Activation::none, Activation::relu) ? 0 : activated_element;
    if (config_.epilogue != EpilogueKind::tma && !splits_every_tile(config_.partition)) {
      each += is_aligned(problem_, Operand::d) ? direct_element : unaligned_element;
    }
    return rows_ * cols_ * each;
  }

  [[nodiscard]] double longest_share() const {
    const bool split = splits_every_tile(config_.partition);
    const int whole = ceil_div(split ? schedule_.tiles * schedule_.parts : schedule_.whole_tiles,
                               std::min(schedule_.clusters, std::max(sms_ / cluster_.size(), 1)));
    const double stages =
        split ? whole * std::ceil(steps_ / schedule_.parts)
              : whole * std::ceil(steps_ / cluster_.k) + std::ceil(shared_tiles_ * steps_ / schedule_.parts);
    const int changes = whole + (shared_tiles_ > 0 ? 1 : 0) - 1;
    const bool hidden = teams(config_) == 2;
    const double storing =
        changes * (hidden
                       ? stored() * cost_.paced_element * (1 + cost_.narrow_pingpong * narrowness()) + slow_epilogue()
                       : stored() * cost_.paced_element);
    return soft_max<4>({stages * stage(), storing}) +
           (hidden ? 0 : changes * (cost_.tile_change + stored() * cost_.changed_element + slow_epilogue()));
  }

  [[nodiscard]] double lines_from_l2() const {
    const double a_merged = tile_.band <= 2 && cluster_.n == 1 ? cost_.merged_a : 1;
    const double b_merged = paired() ? 0.5 : 1;
    return problem_.batches * steps_ * depth_ * (config_.partition == PartitionKind::stream_k ? cost_.stream_k_l2 : 1) *
           (m_ * blocks_across_ / cluster_.n * a_merged *
                std::array{1.0, cost_.l2_factor_32, cost_.l2_factor_16}.at(a_misalignment_) +
            n_ * blocks_down_ / cluster_.m * b_merged *
                std::array{1.0, cost_.l2_factor_32, cost_.l2_factor_16}.at(b_misalignment_));
  }

  /// Bytes of A and B that waves read again because L2 could not keep them.
  [[nodiscard]] double reread_bytes() const {
    const double wave = 1.0 * schedule_.clusters * cluster_.size() * tile_.block.m * tile_.block.n;
    const double band = std::min(m_, 1.0 * tile_.band * tile_.block.m);
    const double width = std::min(n_, std::max(wave / band, 1.0 * tile_.block.n));
    const double height = std::min(m_, std::max(band, wave / width));
    const double all = line_bytes_ * (height + width) * m_ * n_ / (height * width);
    const double once = line_bytes_ * (m_ + n_);
    return problem_.batches * std::max(all - once, 0.0) * std::clamp(once / reread_scale - 0.3, 0.0, 1.0);
  }

  [[nodiscard]] double memory_bytes() const {
    const double written = m_ * n_ * bytes(config_.out) * (splits_sectors_ ? cost_.split_sector_write : cost_.write);
    return problem_.batches * (line_bytes_ * (m_ + n_) + written) + cost_.reread * reread_bytes();
  }

  /// A large GEMM runs at the power limit, so its time follows its work, however that is spread over SMs.
  [[nodiscard]] double energy() const {
    const double stages = problem_.batches * steps_ * depth_ * blocks_down_ * blocks_across_;
    return (stages * (multiplies_ * cost_.multiply_energy + lines_read_ * cost_.shared_energy) +
            lines_from_l2() * cost_.l2_energy) /
               sms_ +
           (problem_.batches * line_bytes_ * (m_ + n_) + reread_bytes()) * cost_.memory_energy;
  }

  [[nodiscard]] double ending() const {
    const double elements = rows_ * cols_;
    if (splits_every_tile(config_.partition)) {
      return cost_.finish_launch + elements * cost_.slot_element +
             schedule_.parts * (cost_.finish_part + 4 * m_ * n_ * problem_.batches * cost_.finish_byte);
    }
    const double last_tile = stored() * cost_.last_element +
                             cost_.last_strip * tile_.warp.m / wgmma_rows * tile_.warp.n / strip_cols_ +
                             slow_epilogue();
    if (cluster_.k > 1)
      return last_tile / cluster_.k + cost_.inbox + cost_.inbox_element * elements * (cluster_.k - 1) / cluster_.k;
    if (shared_tiles_ == 0) return last_tile;
    return last_tile + cost_.relay +
           elements * (cost_.relay_element + cost_.relay_part_element * std::ceil(schedule_.parts / shared_tiles_));
  }

  const Coefficients& cost_;
  const Config& config_;
  const Problem& problem_;
  const Schedule& schedule_;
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
  double busy_ = std::min(1.0, 1.0 * schedule_.clusters * cluster_.size() / sms_);
  bool lone_ = teams(config_) * consumers(tile_) == 1;
  int strip_cols_ =
      config_.epilogue == EpilogueKind::direct || config_.exchanged() ? widest_strip_cols : strip_tile(config_).cols;
  TileOrder order_{tile_, extents_.row, extents_.col};
  int blocks_down_ = order_.rows() * cluster_.m;
  double blocks_across_ = order_.cols() * cluster_.n;
  double multiplies_ = tile_.block.m * tile_.block.n / 32.0;  ///< Cycles of the tensor cores, for one line's depth.
  double lines_read_ = 1.0 * tile_.block.m / wgmma_rows * tile_.block.n / tile_.warp.n * (wgmma_rows + tile_.warp.n);
  double shared_tiles_ = config_.partition == PartitionKind::stream_k ? schedule_.tiles - schedule_.whole_tiles : 0;
  std::size_t a_misalignment_ = misalignment_of(oriented(config_.operands, Operand::a));
  std::size_t b_misalignment_ = misalignment_of(oriented(config_.operands, Operand::b));
  bool splits_sectors_ = misalignment(matrix_of(problem_, Operand::d).pitch_bytes) == 2;
};

}  // namespace

double expected_nanoseconds(const runtime::Device& device, const Config& config, const Problem& problem,
                            const Schedule& schedule, const Coefficients& model) {
  return Model(config, problem, schedule, std::max(device.sm_count, 1), model).total();
}

}  // namespace lw::gemm
