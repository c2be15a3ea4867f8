#include <lanewise/gemm/dispatch/source.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/fragments/matrix_move_for.cuh>
#include <lanewise/gemm/config/flags.hpp>
#include <lanewise/gemm/config/tcgen05.cuh>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/spelling.cuh>
#include <lanewise/ptx_atoms/tcgen05/catalogue.hpp>
#include <lanewise/support/cache.hpp>

namespace lw::gemm {
namespace {

void add_once(std::vector<Form>& forms, const Form& form) {
  if (std::ranges::find(forms, form) == forms.end()) forms.push_back(form);
}

constexpr int registers_per_move = 4;

void add_loads(std::vector<Form>& forms, const Config& config, Operand operand) {
  if (uses_tma(config.pipeline)) {
    add_once(forms, box_load_form(as_loaded(config).tile, operand));
    return;
  }
  if (config.pipeline != PipelineKind::registers && copies_async(config))
    add_once(forms, chunk_copy_form(config.tile.copy_bytes));
  if (config.pipeline == PipelineKind::simt || config.type == Type::f64) return;
  add_once(forms, matrix_move_for(Family::ldmatrix, geometry(multiply_form(config), operand),
                                  stage_tile(config, operand), registers_per_move));
}

}  // namespace

std::vector<Form> atoms_of(const Config& config) {
  std::vector<Form> forms;
  if (!is_one_of(config.pipeline, PipelineKind::simt, PipelineKind::tcgen05)) forms.push_back(issued_form(config));
  for (const Operand operand : {Operand::a, Operand::b}) add_loads(forms, config, operand);
  if (config.sparse || fills_past_k(config)) add_once(forms, plain_copy_form());
  if (uses_tma(config.pipeline)) {
    const BarrierOp release = config.tile.cluster.tiles() > 1 ? BarrierOp::arrive_remote : BarrierOp::arrive;
    for (const BarrierOp op :
         {BarrierOp::init, BarrierOp::arrive_expect_tx, BarrierOp::try_wait_parity, BarrierOp::arrive, release}) {
      add_once(forms, {.family = Family::mbarrier, .barrier_op = op});
    }
  }
  if (config.epilogue == EpilogueKind::tma) {
    add_once(forms, matrix_move_for(Family::stmatrix, strip_geometry(config), box_tile(config),
                                    std::min(registers_per_move, strip_tile(config).cols / 4)));
    add_once(forms, box_copy_form(Direction::store));
  }
  return forms;
}

std::vector<tcgen05::Form> tensor_atoms_of(const Config& config) {
  using enum tcgen05::Op;
  if (config.pipeline != PipelineKind::tcgen05) return {};
  std::vector forms{tensor_multiply_form(config), tensor_load_form(config)};
  for (const tcgen05::Op op : {commit, alloc, relinquish, dealloc}) forms.push_back(group_form(config, op));
  for (const tcgen05::Op op : {wait_ld, fence_before, fence_after}) forms.push_back({.op = op});
  return forms;
}

std::vector<std::string> atom_spellings(const Config& config) {
  std::vector<std::string> spellings;
  for (const tcgen05::Form& form : tensor_atoms_of(config)) spellings.push_back(full_name(form));
  for (const Form& form : atoms_of(config)) spellings.push_back(spelling(form));
  return spellings;
}

std::optional<std::string> why_unsupported(const Config& config, const Fusion& fusion, const Problem& problem) {
  if (problem.f32tc) return why_unsupported(config, fusion, as_multiplied(problem));
  for (const Operand operand : {Operand::a, Operand::b}) {
    const Type taken = factor_of(config, oriented(config.operands, operand)).type;
    if (taken == problem.type_of(operand) && config.out == problem.output()) continue;
    return fmt::format("The kernel takes {} and gives {}, but the problem has {} and {}.", lw::name(taken),
                       lw::name(config.out), lw::name(problem.type_of(operand)), lw::name(problem.output()));
  }
  if (config.scaling != problem.scaling || config.sparse != problem.sparse || config.gated != problem.fusion.gated)
    return "The kernel and the problem differ in their scales, sparsity or gating.";
  if (problem.invariant && cuts_k(config)) return "An invariant GEMM cannot split k, so leave out that setting.";
  if (problem.invariant && config.pipeline == PipelineKind::mma && takes(PipelineKind::wgmma, config.type) &&
      runs_on(config.arch, PipelineKind::wgmma, config.type)) {
    return "On this GPU an invariant GEMM has wgmma's bits, so it cannot use the mma pipeline.";
  }
  if (problem.invariant && config.pipeline == PipelineKind::tcgen05)
    return "On this GPU an invariant GEMM has mma's bits, so it cannot use the tcgen05 pipeline.";
  if (!config.scales && problem.scales()) return "The kernel was built without alpha or scales.";
  if (config.adds_c != problem.adds_c()) {
    return config.adds_c ? "The kernel reads C, which beta = 0 forbids." : "The kernel was built for beta = 0.";
  }
  if (config.a_count != problem.fusion.a_count || config.b_count != problem.fusion.b_count ||
      detail::compiled_part(config, fusion) != detail::compiled_part(config, problem.fusion)) {
    return "The kernel was built for another fusion.";
  }
  if (problem.fusion.combines() && config.pipeline != PipelineKind::registers) {
    return "Only the registers pipeline applies a functor to A or B.";
  }
  if (config.epilogue == EpilogueKind::tma && !suits_tma_store(problem)) {
    return "The tma store needs rows of D that are whole, aligned 16-byte chunks, and batches whole rows apart.";
  }
  return std::nullopt;
}

namespace {

/// A policy's class, and the header in gemm/ that holds it.
struct Policy {
  const char* type;
  const char* header;
};

Policy policy_of(PipelineKind kind) {
  switch (kind) {
    case PipelineKind::mma:
      return {"MmaPipeline", "mma_pipeline"};
    case PipelineKind::wgmma:
    case PipelineKind::pingpong:
      return {"WgmmaPipeline", "wgmma_pipeline"};
    case PipelineKind::simt:
      return {"SimtPipeline", "simt_pipeline"};
    case PipelineKind::registers:
      return {"RegisterPipeline", "register_pipeline"};
    case PipelineKind::tcgen05:
      return {"Tcgen05Pipeline", "tcgen05_pipeline"};
  }
  return {"", ""};
}

Policy policy_of(EpilogueKind kind) {
  switch (kind) {
    case EpilogueKind::staged:
      return {"StagedStore", "staged_store"};
    case EpilogueKind::tma:
      return {"TmaStore", "tma_store"};
    case EpilogueKind::direct:
      return {"DirectStore", "direct_store"};
  }
  return {"", ""};
}

const char* partitioner_of(PartitionKind kind) {
  switch (kind) {
    case PartitionKind::plain:
      return "Plain<config.tile>";
    case PartitionKind::grouped:
      return "Grouped<config.tile>";
    case PartitionKind::persistent:
      return "Persistent<config.tile>";
    case PartitionKind::split_k:
      return "SplitK<config.tile>";
    case PartitionKind::split_k_atomic:
      return "SplitK<config.tile, true>";
    case PartitionKind::stream_k:
      return "StreamK<config.tile>";
  }
  return "";
}

std::string initialiser(Shape shape) { return fmt::format("{{.m = {}, .n = {}, .k = {}}}", shape.m, shape.n, shape.k); }

// Binding every member makes a new one fail to compile here, rather than take its default in the kernel.
std::string initialiser(const Tile& tile) {
  const auto& [block, warp, stages, cluster, band, thread, copy_bytes] = tile;
  return fmt::format(
      "{{.block = {}, .warp = {}, .stages = {}, .cluster = {{.m = {}, .n = {}, .k = {}}}, .band = {}, .thread = {}, "
      ".copy_bytes = {}}}",
      initialiser(block), initialiser(warp), stages, cluster.m, cluster.n, cluster.k, band, initialiser(thread),
      copy_bytes);
}

std::string initialiser(const Config& config) {
  const auto& [pipeline, epilogue, tile, type, a_order, b_order, out, partition, arch, scales, adds_c, a_count, b_count,
               operands, b_type, scaling, sparse, gated, stands_by] = config;
  return fmt::format(
      "{{.pipeline = PipelineKind::{}, .epilogue = EpilogueKind::{}, .tile = {}, .type = lw::Type::{}, "
      ".a_order = lw::Order::{}, .b_order = lw::Order::{}, .out = lw::Type::{}, .partition = PartitionKind::{}, "
      ".arch = {{{}}}, .scales = {}, .adds_c = {}, .a_count = {}, .b_count = {}, .operands = Operands::{}, "
      ".b_type = lw::Type::{}, .scaling = Scaling::{}, .sparse = {}, .gated = {}, .stands_by = {}}}",
      name(pipeline), name(epilogue), initialiser(tile), lw::name(type), lw::name(a_order), lw::name(b_order),
      lw::name(out), name(partition), arch.sm, scales, adds_c, a_count, b_count, name(operands),
      b_type == Type::none ? "none" : lw::name(b_type), name(scaling), sparse, gated, stands_by);
}

/// The functor and the inputs, as `Finish` takes them.
std::string finish_arguments(const Config& config, const Fusion& fusion) {
  std::string text = fmt::format("lw::gemm::{}", functor_of(config.gated ? Activation::none : fusion.activation));
  // The outermost functor takes the first input.
  if (fusion.residual) text = fmt::format("lw::gemm::AddResidual<{}>", text);
  if (fusion.bias) text = fmt::format("lw::gemm::AddBias<{}>", text);
  if (!fusion.epilogue.empty()) text = fusion.epilogue;
  for (const Input& input : inputs_of({.out = config.out, .fusion = fusion})) {
    text += fmt::format(", InputKind{{lw::Type::{}, Spread::{}}}", lw::name(input.type), name(input.spread));
  }
  return text;
}

/// The class that takes a whole tile's sums.
std::string store_class(const Config& config, const Fusion& fusion) {
  const char* store = policy_of(config.epilogue).type;
  if (!config.gated) return fmt::format("lw::gemm::{}<config, TheFinish>", store);
  return fmt::format("lw::gemm::GatedStore<config, TheFinish, lw::gemm::{}, lw::gemm::{}<config, lw::gemm::Finished>>",
                     functor_of(fusion.activation), store);
}

std::string combiners(const Fusion& fusion) {
  const auto functor = [](const std::string& given) { return given.empty() ? "lw::gemm::Add" : given; };
  return fmt::format(", {}, {}", functor(fusion.combine_a), functor(fusion.combine_b));
}

std::string fusion_suffix(const Config& config, const Fusion& fusion) {
  std::string text;
  if (config.a_count > 1 || config.b_count > 1) text += fmt::format("_{}a{}b", config.a_count, config.b_count);
  if (config.scaling != Scaling::tensor) text += fmt::format("_{}", name(config.scaling));
  if (config.sparse) text += "_sparse";
  if (config.stands_by) text += "_standby";
  if (config.scales) text += "_alpha";
  if (config.adds_c) text += "_beta";
  if (fusion.bias) text += "_bias";
  if (config.gated) text += "_gated";
  if (fusion.activation != Activation::none) text += fmt::format("_{}", name(fusion.activation));
  if (fusion.residual) text += "_residual";
  if (!(fusion.epilogue + fusion.combine_a + fusion.combine_b).empty()) {
    text += "_custom" + support::fingerprint({detail::compiled_part(config, fusion)}).substr(0, 6);
  }
  return text;
}

std::string name_with(const Config& config, const Fusion& fusion, const std::string& band) {
  const Tile& tile = config.tile;
  std::string text = fmt::format("{}_{}", name(config.pipeline), lw::name(config.type));
  if (config.b_type != Type::none) text += fmt::format("x{}", lw::name(config.b_type));
  if (config.out != config.type) text += fmt::format("_{}", lw::name(config.out));
  text += fmt::format("_{}_{}x{}x{}_w{}x{}", layout_name(config.a_order, config.b_order), tile.block.m, tile.block.n,
                      tile.block.k, tile.warp.m, tile.warp.n);
  if (tile.thread != Shape{}) text += fmt::format("_t{}x{}x{}", tile.thread.m, tile.thread.n, tile.thread.k);
  if (tile.copy_bytes != chunk_bytes) text += fmt::format("_copy{}", tile.copy_bytes);
  text += fmt::format("_s{}_c{}{}_{}", tile.stages, cluster_name(tile.cluster), band, name(config.epilogue));
  if (config.exchanged()) text += "_exchanged";
  if (config.partition != PartitionKind::persistent) text += fmt::format("_{}", name(config.partition));
  return text + fusion_suffix(config, fusion);
}

// That pipeline has met no GPU, so a wait that fails to end traps. A minute is more than the longest tile takes.
constexpr const char* tcgen05_wait_limit = "#define LW_WAIT_LIMIT_CYCLES (1LL << 37)\n";

// The user's functors are global, so the kernel's own names stay in a namespace where they cannot clash.
constexpr const char* source_pattern = R"({wait_limit}#include <lanewise/gemm/{pipeline_header}.cuh>
#include <lanewise/gemm/split_k.cuh>
#include <lanewise/gemm/{store_header}.cuh>
{gated_header}{user_source}
namespace lanewise_instance {{
using namespace lw::gemm;
using lw::gemm::Params;
constexpr lw::gemm::Config config{config};
using ThePartitioner = lw::gemm::{partitioner};
using TheFinish = lw::gemm::Finish<config, {finish}>;
using TheStore = {store};
using TheKernel = lw::gemm::Gemm<ThePartitioner, lw::gemm::{pipeline}<config{combiners}>, {epilogue}>;

extern "C" __global__ void __launch_bounds__(TheKernel::threads, 1) {name}(const __grid_constant__ Params params) {{
  TheKernel::run(params);
}}

extern "C" __global__ void __launch_bounds__(finish_threads) {finish_name}(const __grid_constant__ Params params) {{
  finish_tiles<config, ThePartitioner, TheFinish>(params);
}}
}}
)";

}  // namespace

const char* functor_of(Activation kind) {
  switch (kind) {
    case Activation::none:
      return "Identity";
    case Activation::relu:
      return "Relu";
    case Activation::gelu:
      return "Gelu";
    case Activation::gelu_tanh:
      return "GeluTanh";
    case Activation::silu:
      return "Silu";
  }
  return "";
}

std::string detail::compiled_part(const Config& config, const Fusion& fusion) {
  return fusion.source + finish_arguments(config, fusion) + combiners(fusion) +
         (config.gated ? name(fusion.activation) : "");
}

std::string kernel_name(const Config& config, const Fusion& fusion) {
  return name_with(config, fusion, fmt::format("_b{}", config.tile.band));
}

std::string kernel_symbol(const Config& config, const Fusion& fusion) { return name_with(config, fusion, ""); }

Config as_compiled(Config config) {
  if (is_legal(config)) config.tile.band = round_up(Tile{}.band, config.tile.cluster.m);
  return config;
}

runtime::Source kernel_source(const Config& config, Arch target, const Fusion& fusion) {
  using fmt::arg;
  const std::string symbol = kernel_symbol(config, fusion);
  const Policy pipeline = policy_of(config.pipeline);
  const Policy store = policy_of(config.epilogue);
  return {.text = fmt::format(
              source_pattern, arg("wait_limit", config.pipeline == PipelineKind::tcgen05 ? tcgen05_wait_limit : ""),
              arg("pipeline_header", pipeline.header), arg("store_header", store.header),
              arg("gated_header", config.gated ? "#include <lanewise/gemm/gated_store.cuh>\n" : ""),
              arg("user_source", fusion.source), arg("config", initialiser(as_compiled(config))),
              arg("partitioner", partitioner_of(config.partition)), arg("finish", finish_arguments(config, fusion)),
              arg("store", store_class(config, fusion)), arg("pipeline", pipeline.type),
              arg("combiners", config.pipeline == PipelineKind::registers ? combiners(fusion) : ""),
              arg("epilogue", splits_tiles(config.partition) ? "lw::gemm::SplitStore<config, TheStore>" : "TheStore"),
              arg("name", symbol), arg("finish_name", finish_kernel_name)),
          .target = target,
          .name = symbol + ".cu"};
}

}  // namespace lw::gemm
