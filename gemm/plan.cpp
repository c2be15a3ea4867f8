#include <lanewise/gemm/plan.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cstdint>
#include <mutex>
#include <utility>

#include <lanewise/gemm/dispatch/cost.hpp>
#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/buffer.hpp>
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

void describe_stored_boxes(Params& params, const SharedTile& box) {
  const GlobalMatrix& d = params.d;
  params.d_map = map_of(d, params.batches, box, box.lines(), 0);
  params.d_batch_lines = batch_lines(d);
  if (const int lines = d.lines % box.lines(); lines > 0 && params.batches > 1) {
    params.d_edge_row = d.lines - lines;
    params.d_edge_map = map_of(d, params.batches, box, lines, 0);
  }
}

}  // namespace

Params make_params(const Config& config, const GlobalMatrix& given_a, const GlobalMatrix& given_b,
                   const GlobalMatrix& d, int batches) {
  const GlobalMatrix& a = config.exchanged() ? given_b : given_a;
  const GlobalMatrix& b = config.exchanged() ? given_a : given_b;
  const Coord extents = oriented(config.operands, {d.lines, d.line_elements * (config.gated ? 2 : 1)});
  const int k = k_is_contiguous(config, Operand::b) ? b.line_elements : b.lines;
  Params params{.a = a, .b = b, .d = d, .m = extents.row, .n = extents.col, .k = k, .batches = batches};
  params.bands = TileOrder(config.tile, params.m, params.n, batches).bands();
  if (uses_tma(config.pipeline)) {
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
  if (config.epilogue == EpilogueKind::tma) describe_stored_boxes(params, box_tile(config));
  return params;
}

namespace {

runtime::Launch launch_of(const Config& config, int clusters) {
  const int blocks = config.tile.cluster.size();
  return {.grid = {clusters * blocks},
          .block = {threads(config)},
          .shared_bytes = shared_bytes(config),
          .cluster = {blocks}};
}

int resident_clusters(const runtime::Kernel& kernel, const Config& config, int sm_count) {
  const runtime::Launch launch = launch_of(config, sm_count);
  const int resident = launch.cluster.x > 1 ? kernel.resident_clusters(launch)
                                            : kernel.blocks_per_sm(launch.block.x, launch.shared_bytes) * sm_count;
  if (resident == 0) throw Unavailable(fmt::format("This GPU has no room for one cluster of {}.", kernel.name()));
  return resident;
}

/// Whether the work is one pass over an operand that outgrows L2.
bool streams(const runtime::Device& device, const Problem& problem) {
  // With more than a few rows, or columns, the hint costs more on the operand that every block reads than it saves.
  constexpr int few = 16;
  const Operand larger = problem.m < problem.n ? Operand::b : Operand::a;
  const GlobalMatrix large =
      problem.sparse && larger == Operand::b ? sparse_values(problem) : matrix_of(problem, larger);
  // An unaligned line shares sectors with the next stage's, which should find them.
  return std::min(problem.m, problem.n) <= few && large.pitch_bytes % widest_slab_bytes == 0 &&
         (problem.batches == 1 || large.batch_bytes != 0) && outgrows_l2(device, bytes_of(large, problem.batches));
}

/// More than about half a megabyte would hold up the loads that it is meant to hasten.
Heads heads_of(const Config& config, const Problem& problem, const Schedule& schedule, int resident) {
  if (!uses_wgmma(config.pipeline) || schedule.clusters == 0) return {};
  constexpr int cache_lines = 4096;
  const Tile& tile = config.tile;
  const TileOrder order = tile_order(config, problem);
  const int wave = std::min(schedule.clusters, resident);
  const int across = std::min(order.cols(), ceil_div(wave, static_cast<int>(order.band_height())));
  const Coord extents = oriented(config.operands, {problem.m, problem.n});
  const auto lines = [&](Operand operand, long long wanted, int extent) {
    return k_is_contiguous(config, operand) ? static_cast<int>(std::min<long long>(wanted, extent)) : 0;
  };
  Heads heads{lines(Operand::a, 1LL * ceil_div(wave, across) * tile.cluster.m * tile.block.m, extents.row),
              lines(Operand::b, 1LL * across * tile.cluster.n * tile.block.n, extents.col), 1};
  while (heads.shift < 4 && (heads.a_lines + heads.b_lines) * tile.cluster.k << heads.shift < cache_lines * 2 / 3)
    ++heads.shift;
  return heads;
}

/// Keeps a sentence about the first bad pointer.
struct PointerCheck {
  std::optional<std::string> fault;

  void operator()(const void* pointer, const char* what, int alignment) {
    if (fault || (pointer != nullptr && reinterpret_cast<std::uintptr_t>(pointer) % alignment == 0)) return;
    fault = pointer == nullptr ? fmt::format("This plan needs {}, but its pointer is null.", what)
                               : fmt::format("This plan needs {} at a multiple of {} bytes, but it is at {}.", what,
                                             alignment, pointer);
  }
};

}  // namespace

bool outgrows_l2(const runtime::Device& device, std::size_t operand_bytes) {
  return 2 * operand_bytes > static_cast<std::size_t>(device.l2_bytes);
}

struct Kernel::Loaded {
  runtime::Device device;
  Config config;
  Fusion fusion;
  std::string name = kernel_name(config, fusion);
  runtime::Binary binary = runtime::compile(kernel_source(config, device.compile_target, fusion));
  runtime::Module module{device, binary};
  runtime::Kernel main = module.kernel(kernel_symbol(config, fusion));
  runtime::Kernel finish = module.kernel(finish_kernel_name);
  int resident = resident_clusters(main, config, device.sm_count);

  /// Helpers are loaded on first use, and kept with the main kernel, since a captured graph may outlive its plan.
  runtime::Kernel helper(const runtime::Source& source, const std::string& symbol) const {
    const std::scoped_lock lock(helpers_mutex);
    const auto found = std::ranges::find(helpers, symbol, &runtime::Kernel::name);
    if (found != helpers.end()) return *found;
    return helpers.emplace_back(runtime::Module(device, runtime::compile(source)).kernel(symbol));
  }

  Kernel standby(const Config& wanted) const {
    const std::scoped_lock lock(helpers_mutex);
    const auto found = std::ranges::find(standbys, wanted, &Kernel::config);
    return found != standbys.end() ? *found : standbys.emplace_back(device, wanted, fusion);
  }

  mutable std::mutex helpers_mutex;
  mutable std::vector<runtime::Kernel> helpers;
  mutable std::vector<Kernel> standbys;
};

struct Plan::Split {
  detail::Splitter splitter;
  std::size_t start = 0;  ///< Of its room in the workspace.
  Plan standby;
};

Kernel::Kernel(const runtime::Device& device, const Config& config, const Fusion& fusion) {
  require_legal(config);
  loaded_ = std::shared_ptr<const Loaded>(new Loaded{device, config, fusion});  // NOLINT(modernize-make-shared)
}

const std::string& Kernel::name() const { return loaded_->name; }
const std::string& Kernel::symbol() const { return loaded_->main.name(); }
const Config& Kernel::config() const { return loaded_->config; }
const runtime::Device& Kernel::device() const { return loaded_->device; }
std::vector<Form> Kernel::atoms() const { return atoms_of(config()); }
const runtime::Binary& Kernel::binary() const { return loaded_->binary; }

std::optional<std::string> Kernel::why_unsupported(const Problem& problem) const {
  try {
    validate(problem);
    schedule_of(config(), as_multiplied(problem), loaded_->resident);
  } catch (const BadInput& reason) {
    return reason.what();
  }
  return gemm::why_unsupported(config(), loaded_->fusion, problem);
}

Plan::Plan(const runtime::Device& device, const Problem& problem, const Choice& choice)
    : Plan(device, select(device, problem, choice), problem) {}

Plan::Plan(const runtime::Device& device, const Selection& selection, const Problem& problem)
    : Plan(Kernel(device, selection.config, problem.fusion), problem, selection.splits) {}

Plan::Plan(const Kernel& kernel, const Problem& problem, std::optional<int> splits)
    : kernel_(kernel), problem_(as_multiplied(problem)), inputs_(inputs_of(problem)) {
  if (const auto reason = kernel.why_unsupported(problem)) throw BadInput(*reason);
  const Kernel::Loaded& loaded = *kernel.loaded_;
  const Arch target = loaded.device.compile_target;
  const auto load = [&](const runtime::Source& source, const std::string& name) { return loaded.helper(source, name); };
  // Stream-K's bits depend on its count of clusters, which a prediction must know without the driver.
  const bool streams_k = config().partition == PartitionKind::stream_k;
  const int resident =
      streams_k ? std::min(loaded.resident, expected_resident(loaded.device, config())) : loaded.resident;
  schedule_ = schedule_of(config(), problem_, resident, splits);
  launch_ = launch_of(config(), schedule_.clusters);
  launch_.cooperative = config().partition == PartitionKind::stream_k && schedule_.partial_bytes > 0;
  streams_ = streams(loaded.device, problem_);
  heads_ = heads_of(config(), problem_, schedule_, loaded.resident);
  repacker_ = {config(), problem_, target, load};
  workspace_bytes_ = schedule_.partial_bytes + repacker_.bytes();
  if (config().scaling != Scaling::split) return;
  Problem on_cores = problem;
  on_cores.f32tc = false;
  Config standby = standby_config(config().arch, problem);
  standby.scales = config().scales;
  split_ = std::make_shared<const Split>(Split{{problem, target, load},
                                               round_up<std::size_t>(workspace_bytes_, 2 * widest_slab_bytes),
                                               {loaded.standby(standby), on_cores}});
  workspace_bytes_ = split_->start + split_->splitter.bytes();
}

Plan Plan::with_factors(double alpha, double beta) const {
  Plan plan = *this;
  plan.problem_.alpha = alpha;
  plan.problem_.beta = beta;
  if (split_) {
    plan.split_ = std::make_shared<const Split>(
        Split{split_->splitter, split_->start, split_->standby.with_factors(alpha, beta)});
  } else if (const auto reason = kernel_.why_unsupported(plan.problem_)) {
    throw BadInput(*reason);
  }
  return plan;
}

Problem Plan::problem() const {
  if (!split_) return problem_;
  Problem given = split_->standby.problem_;
  given.f32tc = true;
  return given;
}

const void* Plan::input(const Arguments& arguments, std::size_t index) const {
  if (index == bias_input(problem_)) return arguments.bias;
  return index == residual_input(problem_) ? arguments.residual : arguments.inputs.at(index);
}

std::optional<std::string> Plan::why_unsupported(const Arguments& arguments) const {
  if (!problem_.has_output()) return std::nullopt;
  const auto alignment = [&](Type type) { return std::clamp(problem_.alignment, bytes(type), chunk_bytes); };
  PointerCheck check;
  check(arguments.d, "D", alignment(config().out));
  if (config().adds_c) check(arguments.c, "C", bytes(config().out));
  if (workspace_bytes_ > 0) check(arguments.workspace, "a workspace", chunk_bytes);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    check(input(arguments, i), "each tensor that its epilogue reads", bytes(inputs_[i].type));
  }
  if (split_) return check.fault ? check.fault : split_->standby.why_unsupported(arguments);
  for (const float* scale : {arguments.scale_a, arguments.scale_b}) {
    if (problem_.scaling != Scaling::tensor) {
      if (problem_.scaling == Scaling::row || problem_.k > 0) check(scale, "the scales of A and of B", sizeof(float));
    } else if (scale != nullptr && !problem_.scaled) {
      return "A scale was given, but the problem is not marked as scaled.";
    }
  }
  if (problem_.k == 0) return check.fault;
  const Factor a = problem_.factor(Operand::a);
  const Factor b = problem_.factor(Operand::b);
  check(arguments.a, "A", alignment(a.type));
  check(arguments.b, "B", problem_.sparse ? chunk_bytes : alignment(b.type));
  for (int i = 1; i < a.tensors; ++i) check(arguments.more_a.at(i - 1), "each A", alignment(a.type));
  for (int i = 1; i < b.tensors; ++i) check(arguments.more_b.at(i - 1), "each B", alignment(b.type));
  return check.fault;
}

Params Plan::prepare_operands(const Arguments& arguments, runtime::StreamHandle stream, bool overlaps) const {
  const auto [a, b] = repacker_.run(
      problem_, arguments, static_cast<char*>(arguments.workspace) + schedule_.partial_bytes, stream, overlaps);
  Params params = make_params(config(), a[0], b[0], matrix_of(problem_, Operand::d, arguments.d), problem_.batches);
  for (int i = 1; i < config().a_count; ++i) params.more_a[i - 1] = a.at(i).data;
  for (int i = 1; i < config().b_count; ++i) params.more_b[i - 1] = b.at(i).data;
  params.streams = streams_;
  params.heads = heads_;
  return params;
}

void Plan::describe_epilogue(Params& params, const Arguments& arguments) const {
  params.d = matrix_of(problem_, Operand::d, arguments.d);
  params.c = matrix_of(problem_, Operand::c, arguments.c);
  const Coord extents = oriented(config().operands, {problem_.m, problem_.n});
  params.m = extents.row;
  params.n = extents.col;
  params.k = problem_.k;
  params.batches = problem_.batches;
  params.whole_tiles = schedule_.whole_tiles;
  params.parts = schedule_.parts;
  params.partials = arguments.workspace;
  params.alpha = problem_.alpha;
  params.beta = problem_.beta;
  if (problem_.scaling == Scaling::tensor) {
    params.scale_a = arguments.scale_a;
    params.scale_b = arguments.scale_b;
  } else {
    params.a_scales = scales_of(problem_, Operand::a, arguments.scale_a);
    params.b_scales = scales_of(problem_, Operand::b, arguments.scale_b);
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i)
    params.inputs[i] = matrix_of(problem_, inputs_[i], input(arguments, i));
}

void Plan::run(const Arguments& arguments, runtime::StreamHandle stream) const {
  if (const auto reason = why_unsupported(arguments)) throw BadInput(*reason);
  if (!problem_.has_output()) return;
  if (!split_) return multiply(arguments, stream, nullptr);
  char* const room = static_cast<char*>(arguments.workspace) + split_->start;
  Arguments following = arguments;
  following.overlap = true;
  multiply(split_->splitter.run(following, room, stream, kernel_.loaded_->device.can_overlap()), stream,
           reinterpret_cast<Word*>(room));
  split_->standby.multiply(following, stream, reinterpret_cast<Word*>(room));
}

void Plan::multiply(const Arguments& arguments, runtime::StreamHandle stream, const Word* lossy) const {
  const bool can_overlap = kernel_.loaded_->device.can_overlap();
  const bool clears = config().partition == PartitionKind::split_k_atomic && problem_.k > 0;
  if (clears) runtime::fill_bytes(arguments.workspace, 0, schedule_.partial_bytes, stream);
  // Each of a run's later kernels overlaps the one before.
  bool overlaps = can_overlap && arguments.overlap && !clears;
  Params params = problem_.k > 0 ? prepare_operands(arguments, stream, overlaps) : Params{};
  describe_epilogue(params, arguments);
  params.lossy = lossy;
  if (problem_.k > 0) {
    runtime::Launch launch = launch_;
    launch.stream = stream;
    launch.overlaps = repacker_.launches() ? can_overlap : overlaps;
    kernel_.loaded_->main.launch(launch, params);
    overlaps = can_overlap;
  }
  if (schedule_.finish_blocks > 0) {
    kernel_.loaded_->finish.launch(
        {.grid = {schedule_.finish_blocks}, .block = {finish_threads}, .stream = stream, .overlaps = overlaps}, params);
  }
}

}  // namespace lw::gemm
