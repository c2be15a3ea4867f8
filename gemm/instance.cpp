#include <lanewise/gemm/instance.hpp>

#include <fmt/core.h>

#include <algorithm>

#include <lanewise/fragments/matrix_move_for.cuh>
#include <lanewise/gemm/problem.hpp>
#include <lanewise/ptx_atoms/spelling.cuh>

namespace lw::gemm {
namespace {

const char* name(EpilogueKind kind) { return kind == EpilogueKind::tma ? "tma" : "staged"; }

std::string initialiser(const Config& config) {
  const Tile& tile = config.tile;
  return fmt::format(
      "{{PipelineKind::{}, EpilogueKind::{}, {{{{{}, {}, {}}}, {{{}, {}, {}}}, {}, {{{}, {}}}, {}}}, lw::Type::{}, "
      "lw::Order::{}, lw::Order::{}}}",
      gemm::name(config.pipeline), name(config.epilogue), tile.block.m, tile.block.n, tile.block.k, tile.warp.m,
      tile.warp.n, tile.warp.k, tile.stages, tile.cluster.m, tile.cluster.n, tile.band, lw::name(config.type),
      lw::name(config.a_order), lw::name(config.b_order));
}

constexpr const char* source_pattern = R"(#include <lanewise/gemm/partitioners.cuh>
#include <lanewise/gemm/{pipeline_file}_pipeline.cuh>
#include <lanewise/gemm/{epilogue_file}_store.cuh>

using namespace lw::gemm;
constexpr Config config{config};
using Kernel = Gemm<{partitioner}<config.tile>, {pipeline}Pipeline<config>, {epilogue}Store<config>>;

extern "C" __global__ void __launch_bounds__(Kernel::threads, 1) {name}(const __grid_constant__ Params params) {{
  Kernel::run(params);
}}
)";

}  // namespace

std::string kernel_name(const Config& config) {
  const Tile& tile = config.tile;
  return fmt::format("{}_{}_{}_{}x{}x{}_w{}x{}_s{}_c{}x{}_b{}_{}", name(config.pipeline), lw::name(config.type),
                     layout_name(config.a_order, config.b_order), tile.block.m, tile.block.n, tile.block.k, tile.warp.m,
                     tile.warp.n, tile.stages, tile.cluster.m, tile.cluster.n, tile.band, name(config.epilogue));
}

runtime::Source kernel_source(const Config& config, Arch target) {
  const std::string symbol = kernel_name(config);
  return {.text = fmt::format(source_pattern, fmt::arg("pipeline_file", name(config.pipeline)),
                              fmt::arg("epilogue_file", name(config.epilogue)), fmt::arg("config", initialiser(config)),
                              fmt::arg("partitioner", is_persistent(config) ? "Persistent" : "OneTileEach"),
                              fmt::arg("pipeline", config.pipeline == PipelineKind::wgmma ? "Wgmma" : "Mma"),
                              fmt::arg("epilogue", config.epilogue == EpilogueKind::tma ? "Tma" : "Staged"),
                              fmt::arg("name", symbol)),
          .target = target,
          .name = symbol + ".cu"};
}

bool is_persistent(const Config& config) { return config.pipeline == PipelineKind::wgmma; }

std::vector<Form> atoms_of(const Config& config) {
  const Form multiply = multiply_form(config);
  const bool wgmma = config.pipeline == PipelineKind::wgmma;
  std::vector<Form> forms{multiply};
  const auto add = [&](const Form& form) {
    if (std::ranges::find(forms, form) == forms.end()) forms.push_back(form);
  };
  constexpr int registers_per_move = 4;
  for (const Operand operand : {Operand::a, Operand::b}) {
    add(wgmma ? box_copy_form(Direction::load, sharers(config.tile, operand) > 1) : chunk_copy_form());
    if (wgmma) continue;
    add(matrix_move_for(Family::ldmatrix, geometry(multiply, operand), stage_tile(config, operand),
                        registers_per_move));
  }
  if (wgmma) {
    const BarrierOp release = config.tile.cluster.size() > 1 ? BarrierOp::arrive_remote : BarrierOp::arrive;
    for (const BarrierOp op : {BarrierOp::init, BarrierOp::arrive_expect_tx, BarrierOp::try_wait_parity, release}) {
      add({.family = Family::mbarrier, .barrier_op = op});
    }
  }
  if (config.epilogue == EpilogueKind::tma) {
    add(matrix_move_for(Family::stmatrix, strip_geometry(config), strip_tile(config), registers_per_move));
    add(box_copy_form(Direction::store));
  }
  return forms;
}

}  // namespace lw::gemm
