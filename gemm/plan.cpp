#include <lanewise/gemm/plan.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cstdint>

#include <lanewise/gemm/instance.hpp>
#include <lanewise/gemm/repack.cuh>
#include <lanewise/gemm/tile_order.cuh>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/buffer.hpp>
#include <lanewise/runtime/tensor_map.hpp>

namespace lw::gemm {
namespace {

constexpr const char* repack_source = R"(#include <lanewise/gemm/repack.cuh>
using namespace lw::gemm;
extern "C" __global__ void __launch_bounds__(repack_threads) gemm_repack(GlobalMatrix to, GlobalMatrix from) {
  repack(to, from);
}
)";

/// Lines of whole 128-byte cache lines, so that no load straddles two.
GlobalMatrix repacked(const Problem& problem, Operand operand, void* data = nullptr) {
  GlobalMatrix matrix = matrix_of(problem, operand, data);
  matrix.pitch_bytes = round_up<long long>(1LL * matrix.line_elements * bits(problem.type) / 8, widest_slab_bytes);
  return matrix;
}

std::size_t repacked_bytes(const Problem& problem, Operand operand) {
  return is_aligned(problem, operand) || problem.flops() == 0 ? 0 : bytes_of(repacked(problem, operand));
}

int checked_blocks(long long blocks) {
  if (blocks > INT_MAX / 2) throw BadInput("This GEMM has more tiles than one grid holds, so split it.");
  return static_cast<int>(blocks);
}

runtime::Launch launch_for(const Config& config, const Problem& problem, const runtime::Kernel& kernel, int sm_count) {
  const Tile& tile = config.tile;
  const int blocks = tile.cluster.size();
  checked_blocks(1LL * ceil_div(problem.m, tile.block.m) * ceil_div(problem.n, tile.block.n) * blocks);
  runtime::Launch launch{.grid = {blocks * sm_count},
                         .block = {threads(config)},
                         .shared_bytes = shared_bytes(config),
                         .cluster = {blocks}};
  int clusters = TileOrder(tile, problem.m, problem.n).count();
  if (is_persistent(config) && clusters > 0) {
    const int resident = blocks > 1 ? kernel.resident_clusters(launch)
                                    : kernel.blocks_per_sm(launch.block.x, launch.shared_bytes) * sm_count;
    if (resident == 0) throw Unavailable(fmt::format("This GPU has no room for one cluster of {}.", kernel.name()));
    // The fewest clusters that need no more waves: the rest would only draw power and spread the loads wider.
    clusters = ceil_div(clusters, ceil_div(clusters, resident));
  }
  launch.grid = {clusters * blocks};
  return launch;
}

TensorMap map_of(const GlobalMatrix& matrix, const SharedTile& tile, int box_lines, int promotion_bytes) {
  return runtime::encode({.base = matrix.data,
                          .type = tile.type,
                          .rows = static_cast<std::size_t>(matrix.lines),
                          .cols = static_cast<std::size_t>(matrix.line_elements),
                          .pitch_bytes = static_cast<std::size_t>(matrix.pitch_bytes),
                          .box_rows = box_lines,
                          .box_cols = slab_elements(tile),
                          .swizzle_bytes = tile.slab_bytes,
                          .l2_promotion_bytes = promotion_bytes});
}

void require_pointer(const void* pointer, const char* what, int alignment) {
  if (pointer == nullptr || reinterpret_cast<std::uintptr_t>(pointer) % alignment != 0) {
    throw BadInput(
        fmt::format("This plan needs {} at a multiple of {} bytes, but it is at {}.", what, alignment, pointer));
  }
}

}  // namespace

Params make_params(const Config& config, const GlobalMatrix& a, const GlobalMatrix& b, const GlobalMatrix& d) {
  const int k = config.a_order == Order::row ? a.line_elements : a.lines;
  Params params{.a = a, .b = b, .d = d, .m = d.lines, .n = d.line_elements, .k = k};
  if (config.pipeline == PipelineKind::wgmma) {
    constexpr int promotion_bytes = 256;
    params.a_map = map_of(a, stage_tile(config, Operand::a), box_lines(config, Operand::a), promotion_bytes);
    params.b_map = map_of(b, stage_tile(config, Operand::b), box_lines(config, Operand::b), promotion_bytes);
  }
  if (config.epilogue == EpilogueKind::tma) params.d_map = map_of(d, strip_tile(config), strip_tile(config).rows, 0);
  return params;
}

Plan::Plan(const runtime::Device& device, const Problem& problem, const Choice& choice)
    : problem_(problem),
      config_(choose(device, problem, choice)),
      binary_(runtime::compile(kernel_source(config_, device.compile_target))),
      kernel_(runtime::Module(device, binary_).kernel(kernel_name(config_))),
      launch_(launch_for(config_, problem, kernel_, device.sm_count)) {
  if (workspace_bytes() == 0) return;
  const runtime::Binary repack = runtime::compile({.text = repack_source, .target = device.compile_target});
  repack_ = runtime::Module(device, repack).kernel("gemm_repack");
}

std::size_t Plan::workspace_bytes() const {
  return repacked_bytes(problem_, Operand::a) + repacked_bytes(problem_, Operand::b);
}

std::vector<Form> Plan::atoms() const { return atoms_of(config_); }

GlobalMatrix Plan::prepare(Operand operand, const void* data, char* workspace, runtime::StreamHandle stream) const {
  const GlobalMatrix given = matrix_of(problem_, operand, data);
  if (is_aligned(problem_, operand)) return given;
  const std::size_t offset = operand == Operand::b ? repacked_bytes(problem_, Operand::a) : 0;
  const GlobalMatrix aligned = repacked(problem_, operand, workspace + offset);
  const long long chunks = 1LL * given.lines * ceil_div(given.line_elements, repack_chunk_elements);
  const int blocks = checked_blocks(ceil_div<long long>(chunks, repack_threads));
  repack_->launch({.grid = {blocks}, .block = {repack_threads}, .stream = stream}, aligned, given);
  return aligned;
}

void Plan::run(const Arguments& arguments, runtime::StreamHandle stream) const {
  if (problem_.m == 0 || problem_.n == 0) return;
  const int alignment = std::min(problem_.alignment, chunk_bytes);
  require_pointer(arguments.d, "D", alignment);
  const GlobalMatrix d = matrix_of(problem_, Operand::d, arguments.d);
  if (problem_.k == 0) {
    runtime::fill_rows(d.data, 0, static_cast<std::size_t>(d.line_elements) * bits(problem_.type) / 8, d.lines,
                       d.pitch_bytes, stream);
    return;
  }
  require_pointer(arguments.a, "A", alignment);
  require_pointer(arguments.b, "B", alignment);
  if (repack_) require_pointer(arguments.workspace, "a workspace", chunk_bytes);

  auto* workspace = static_cast<char*>(arguments.workspace);
  const GlobalMatrix a = prepare(Operand::a, arguments.a, workspace, stream);
  const GlobalMatrix b = prepare(Operand::b, arguments.b, workspace, stream);
  runtime::Launch launch = launch_;
  launch.stream = stream;
  kernel_.launch(launch, make_params(config_, a, b, d));
}

}  // namespace lw::gemm
