#include <lanewise/gemm/plan.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <climits>
#include <cstdint>
#include <mutex>
#include <utility>

#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/gemm/repack.cuh>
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

}  // namespace

Params make_params(const Config& config, const GlobalMatrix& given_a, const GlobalMatrix& given_b,
                   const GlobalMatrix& d, int batches) {
  const GlobalMatrix& a = config.exchanged() ? given_b : given_a;
  const GlobalMatrix& b = config.exchanged() ? given_a : given_b;
  const Coord extents = oriented(config.operands, {d.lines, d.line_elements});
  const int k = config.a_order == Order::row ? a.line_elements : a.lines;
  Params params{.a = a, .b = b, .d = d, .m = extents.row, .n = extents.col, .k = k, .batches = batches};
  if (uses_wgmma(config.pipeline)) {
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
  if (config.epilogue == EpilogueKind::tma) params.d_map = map_of(d, 1, box_tile(config), box_tile(config).lines(), 0);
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
  constexpr int few = 32;
  const GlobalMatrix large = matrix_of(problem, problem.m < problem.n ? Operand::b : Operand::a);
  // An unaligned line shares sectors with the next stage's, which should find them.
  return std::min(problem.m, problem.n) <= few && large.pitch_bytes % widest_slab_bytes == 0 &&
         (problem.batches == 1 || large.batch_bytes != 0) && outgrows_l2(device, bytes_of(large, problem.batches));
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
  runtime::Binary binary = runtime::compile(kernel_source(config, device.compile_target, fusion));
  runtime::Module module{device, binary};
  runtime::Kernel main = module.kernel(kernel_name(config, fusion));
  runtime::Kernel finish = module.kernel(finish_kernel_name);
  int resident = resident_clusters(main, config, device.sm_count);

  /// Loaded on first use, and kept with the main kernel, since a captured graph may outlive the plan that used it.
  const runtime::Kernel& repack() const {
    const std::scoped_lock lock(repack_mutex);
    if (!repack_kernel) {
      repack_kernel = runtime::Module(device, runtime::compile(repack_source(device.compile_target)))
                          .kernel(repack_kernel_name(bytes(config.type)));
    }
    return *repack_kernel;
  }
  mutable std::mutex repack_mutex;
  mutable std::optional<runtime::Kernel> repack_kernel;
};

Kernel::Kernel(const runtime::Device& device, const Config& config, const Fusion& fusion) {
  require_legal(config);
  loaded_ = std::shared_ptr<const Loaded>(new Loaded{device, config, fusion});  // NOLINT(modernize-make-shared)
}

const std::string& Kernel::name() const { return loaded_->main.name(); }
const Config& Kernel::config() const { return loaded_->config; }
std::vector<Form> Kernel::atoms() const { return atoms_of(config()); }
const runtime::Binary& Kernel::binary() const { return loaded_->binary; }

std::optional<std::string> Kernel::why_unsupported(const Problem& problem) const {
  try {
    validate(problem);
    schedule_of(config(), problem, loaded_->resident);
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
    : kernel_(kernel), problem_(problem), inputs_(inputs_of(problem)) {
  if (const auto reason = kernel.why_unsupported(problem)) throw BadInput(*reason);
  schedule_ = schedule_of(config(), problem, kernel.loaded_->resident, splits);
  launch_ = launch_of(config(), schedule_.clusters);
  launch_.cooperative = config().partition == PartitionKind::stream_k && schedule_.partial_bytes > 0;
  workspace_bytes_ = schedule_.partial_bytes;
  streams_ = streams(kernel.loaded_->device, problem);
  plan_repacking();
}

Plan Plan::with_factors(double alpha, double beta) const {
  Plan plan = *this;
  plan.problem_.alpha = alpha;
  plan.problem_.beta = beta;
  if (const auto reason = kernel_.why_unsupported(plan.problem_)) throw BadInput(*reason);
  return plan;
}

void Plan::plan_repacking() {
  long long blocks = 0;
  for (const Operand operand : {Operand::a, Operand::b}) {
    const auto& repacking = repackings_.at(static_cast<std::size_t>(operand)) =
        repacking_of(config(), problem_, operand);
    if (!repacking) continue;
    const Factor factor = problem_.factor(operand);
    blocks += repack_blocks(repacking->to, factor.element_bytes(), repacking->transposes) * repacking->batches *
              factor.tensors;
    workspace_bytes_ += repacking->bytes() * factor.tensors;
  }
  if (blocks > INT_MAX) throw BadInput("This GEMM is too large to repack, so split it.");
  if (blocks > 0) repack_ = kernel_.loaded_->repack();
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
  for (const float* scale : {arguments.scale_a, arguments.scale_b}) {
    if (scale != nullptr && !problem_.scaled) return "A scale was given, but the problem is not marked as scaled.";
  }
  if (problem_.k == 0) return check.fault;
  const Factor a = problem_.factor(Operand::a);
  const Factor b = problem_.factor(Operand::b);
  check(arguments.a, "A", alignment(a.type));
  check(arguments.b, "B", alignment(b.type));
  for (int i = 1; i < a.tensors; ++i) check(arguments.more_a.at(i - 1), "each A", alignment(a.type));
  for (int i = 1; i < b.tensors; ++i) check(arguments.more_b.at(i - 1), "each B", alignment(b.type));
  return check.fault;
}

Params Plan::prepare_operands(const Arguments& arguments, runtime::StreamHandle stream, bool overlaps) const {
  RepackJobs jobs;
  char* room = static_cast<char*>(arguments.workspace) + schedule_.partial_bytes;
  const auto readable = [&](Operand operand, const void* data) {
    const GlobalMatrix given = matrix_of(problem_, operand, data);
    const std::optional<Repacking>& repacking = repackings_.at(static_cast<std::size_t>(operand));
    if (!repacking) return given;
    const auto blocks = static_cast<Word>(
        repack_blocks(repacking->to, problem_.factor(operand).element_bytes(), repacking->transposes));
    RepackJob& job = jobs.job[jobs.count++] = {.to = repacking->to,
                                               .from = given,
                                               .blocks_per_batch = blocks,
                                               .blocks = blocks * repacking->batches,
                                               .transposes = repacking->transposes};
    job.to.data = std::exchange(room, room + repacking->bytes());
    jobs.blocks += static_cast<int>(job.blocks);
    return job.to;
  };
  const GlobalMatrix a = readable(Operand::a, arguments.a);
  const GlobalMatrix b = readable(Operand::b, arguments.b);
  Params params = make_params(config(), a, b, matrix_of(problem_, Operand::d, arguments.d), problem_.batches);
  for (int i = 0; i < config().a_count - 1; ++i) params.more_a[i] = readable(Operand::a, arguments.more_a.at(i)).data;
  for (int i = 0; i < config().b_count - 1; ++i) params.more_b[i] = readable(Operand::b, arguments.more_b.at(i)).data;
  params.streams = streams_;
  if (repack_) {
    repack_->launch({.grid = {jobs.blocks}, .block = {repack_threads}, .stream = stream, .overlaps = overlaps}, jobs);
  }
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
  params.scale_a = arguments.scale_a;
  params.scale_b = arguments.scale_b;
  for (std::size_t i = 0; i < inputs_.size(); ++i)
    params.inputs[i] = matrix_of(problem_, inputs_[i], input(arguments, i));
}

void Plan::run(const Arguments& arguments, runtime::StreamHandle stream) const {
  if (const auto reason = why_unsupported(arguments)) throw BadInput(*reason);
  if (!problem_.has_output()) return;
  const bool can_overlap = kernel_.loaded_->device.can_overlap();
  const bool clears = config().partition == PartitionKind::split_k_atomic && problem_.k > 0;
  if (clears) runtime::fill_bytes(arguments.workspace, 0, schedule_.partial_bytes, stream);
  // Each of a run's later kernels overlaps the one before.
  bool overlaps = can_overlap && arguments.overlap && !clears;
  Params params = problem_.k > 0 ? prepare_operands(arguments, stream, overlaps) : Params{};
  describe_epilogue(params, arguments);
  if (problem_.k > 0) {
    runtime::Launch launch = launch_;
    launch.stream = stream;
    launch.overlaps = repack_ ? can_overlap : overlaps;
    kernel_.loaded_->main.launch(launch, params);
    overlaps = can_overlap;
  }
  if (schedule_.finish_blocks > 0) {
    kernel_.loaded_->finish.launch(
        {.grid = {schedule_.finish_blocks}, .block = {finish_threads}, .stream = stream, .overlaps = overlaps}, params);
  }
}

}  // namespace lw::gemm
