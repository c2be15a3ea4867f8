#include <lanewise/gemm/dispatch/schedule.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>

#include <lanewise/gemm/config/tile_order.cuh>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::gemm {
namespace {

/// Whether a stage is read whole even past k, where its lines would be the next batch's.
bool reads_past_k(const Config& config, Operand operand) {
  const Operand role = oriented(config.operands, operand);
  return uses_tma(config.pipeline) && !k_is_contiguous(config, role) && !fills_past_k(config, role);
}

bool suits_tma_load(const Config& config, const Problem& problem, Operand operand) {
  const bool runs_into_next_batch = matrix_of(problem, operand).batch_bytes != 0 && reads_past_k(config, operand) &&
                                    problem.k % config.tile.block.k != 0;
  return lines_start_aligned(problem, operand) && batches_stack(problem, operand) && !runs_into_next_batch;
}

}  // namespace

std::optional<Repacking> repacking_of(const Config& config, const Problem& problem, Operand operand) {
  if (problem.flops() == 0 || (problem.sparse && operand == Operand::b)) return std::nullopt;
  const bool tma = uses_tma(config.pipeline);
  const bool along_k = k_is_contiguous(config, oriented(config.operands, operand));
  const bool transposes =
      along_k != (problem.factor(operand).order == (operand == Operand::a ? Order::row : Order::col));
  const bool readable =
      tma ? suits_tma_load(config, problem, operand) : is_aligned(problem, operand, config.tile.copy_bytes);
  if (readable && !transposes) return std::nullopt;

  GlobalMatrix to = matrix_of(problem, operand);
  const int batches = to.batch_bytes == 0 ? 1 : problem.batches;
  if (transposes) std::swap(to.lines, to.line_elements);
  if (batches > 1 && reads_past_k(config, operand)) to.lines = round_up(to.lines, config.tile.block.k);
  if (tma && 1LL * to.lines * batches > largest_extent) {
    throw BadInput("This GEMM's batches have more lines than one tensor map holds, so split it.");
  }
  // Lines of whole 128-byte cache lines, so that no load straddles two.
  to.pitch_bytes =
      round_up<long long>(1LL * to.line_elements * problem.factor(operand).element_bytes(), widest_slab_bytes);
  to.batch_bytes = batches > 1 ? to.lines * to.pitch_bytes : 0;
  return Repacking{to, transposes, batches};
}

std::string repack_kernel_name(int element_bytes) { return fmt::format("gemm_repack_{}", element_bytes); }

runtime::Source repack_source(Arch target) {
  std::string text = "#include <lanewise/gemm/repack.cuh>\nusing namespace lw::gemm;\n";
  int element_bytes = 1;
  for (const char* element : {"unsigned char", "unsigned short", "lw::Word", "lw::DoubleWord"}) {
    text += fmt::format(
        "extern \"C\" __global__ void __launch_bounds__(repack_threads) {}(const __grid_constant__ RepackJobs jobs) "
        "{{ run_jobs<{}>(jobs); }}\n",
        repack_kernel_name(element_bytes), element);
    element_bytes *= 2;
  }
  return {.text = text, .target = target, .name = "gemm_repack.cu"};
}

runtime::Source split_source(Arch target) {
  return {.text = "#include <lanewise/gemm/f32_split.cuh>\n", .target = target, .name = "gemm_split.cu"};
}

runtime::Source compress_source(Arch target) {
  return {.text = "#include <lanewise/gemm/compress.cuh>\n", .target = target, .name = "gemm_compress.cu"};
}

namespace {

/// A shorter part spends more on filling its pipeline and writing its sums than on multiplying.
constexpr int least_stages_a_part = 2;
constexpr double stages_to_add_a_part = 3;

void require_countable(double count) {
  if (count > INT_MAX / 2) throw BadInput("This GEMM has more tiles than one grid holds, so split it.");
}

/// The fewest clusters that need no more waves: the rest would only draw power and spread the loads wider. An even
/// count keeps neighbouring SMs on tiles that share their loads.
int even_waves(int works, int resident) {
  return std::min({round_up(ceil_div(works, ceil_div(works, resident)), 2), works, resident});
}

/// Returns the slots that it needs.
int split_every_tile(Schedule& schedule, const Config& config, int steps, int resident, std::optional<int> splits) {
  const int filling = std::min(resident / schedule.tiles, steps / least_stages_a_part);
  schedule.parts = std::clamp(splits.value_or(std::max(filling, 2)), 1, steps);
  require_countable(1.0 * schedule.tiles * schedule.parts * config.tile.cluster.size());
  schedule.whole_tiles = 0;
  schedule.clusters = even_waves(schedule.tiles * schedule.parts, resident);
  return schedule.tiles * slots_per_tile(config.partition == PartitionKind::split_k_atomic, schedule.parts);
}

int split_last_wave(Schedule& schedule, int steps, int resident) {
  const int rest = schedule.tiles % resident;
  require_countable(1.0 * rest * steps);
  schedule.whole_tiles = schedule.tiles - rest;
  // One cluster adds up a tile's parts, one after another, so more parts soon cost what they save.
  const int worth = std::max(static_cast<int>(std::sqrt(steps / stages_to_add_a_part)), 2);
  const int wanted = rest * std::clamp(steps / least_stages_a_part, 1, worth);
  schedule.parts = std::clamp(wanted, 1, resident);
  if (2 * rest <= resident && rest > 0) schedule.parts -= schedule.parts % rest;
  schedule.clusters = schedule.whole_tiles > 0 ? resident : schedule.parts;
  return schedule.parts > rest && rest > 0 ? schedule.parts - 1 : 0;
}

}  // namespace

Schedule schedule_of(const Config& config, const Problem& problem, int resident, std::optional<int> splits) {
  if (!problem.has_output()) return {};
  const Tile& tile = config.tile;
  const TileOrder order = tile_order(config, problem);
  const double blocks = 1.0 * order.rows() * order.cols() * tile.cluster.size() * problem.batches;
  require_countable(problem.k == 0 || splits_every_tile(config.partition) ? blocks * finish_blocks(tile) : blocks);
  const int tiles = order.count();
  const auto finishing = [&] { return tiles * tile.cluster.tiles() * finish_blocks(tile); };
  if (problem.k == 0) return {.tiles = tiles, .finish_blocks = finishing()};

  Schedule schedule{.tiles = tiles, .clusters = tiles, .whole_tiles = tiles};
  const int steps = ceil_div(problem.k, tile.block.k);
  if (steps < tile.cluster.k) {
    throw BadInput(fmt::format("A cluster of {} along k needs a stage for each block, so k must be more than {}.",
                               tile.cluster.k, (tile.cluster.k - 1) * tile.block.k));
  }
  std::size_t slots = 0;
  if (config.partition == PartitionKind::persistent) schedule.clusters = even_waves(tiles, resident);
  if (splits_every_tile(config.partition)) slots = split_every_tile(schedule, config, steps, resident, splits);
  if (config.partition == PartitionKind::stream_k) slots = split_last_wave(schedule, steps, resident);
  schedule.partial_bytes = slots * tile.cluster.size() * slot_bytes(config);
  if (splits_every_tile(config.partition)) schedule.finish_blocks = finishing();
  return schedule;
}

}  // namespace lw::gemm
