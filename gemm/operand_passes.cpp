#include <lanewise/gemm/operand_passes.hpp>

#include <climits>
#include <utility>

#include <lanewise/gemm/f32_split.cuh>
#include <lanewise/gemm/repack.cuh>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/buffer.hpp>

namespace lw::gemm::detail {
namespace {

constexpr Operand factors[] = {Operand::a, Operand::b};

int batches_held(const GlobalMatrix& matrix, const Problem& problem) {
  return matrix.batch_bytes == 0 ? 1 : problem.batches;
}

}  // namespace

Repacker::Repacker(const Config& config, const Problem& problem, Arch target, const LoadKernel& load) {
  long long blocks = 0;
  for (const Operand operand : factors) {
    const auto& repacking = repackings_.at(static_cast<std::size_t>(operand)) = repacking_of(config, problem, operand);
    if (!repacking) continue;
    const Factor factor = problem.factor(operand);
    blocks += repack_blocks(repacking->to, factor.element_bytes(), repacking->transposes) * repacking->batches *
              factor.tensors;
    bytes_ += repacking->bytes() * factor.tensors;
  }
  if (blocks > INT_MAX) throw BadInput("This GEMM is too large to repack, so split it.");
  if (blocks > 0) kernel_ = load(repack_source(target), repack_kernel_name(gemm::bytes(problem.type)));
}

FactorTensors Repacker::run(const Problem& problem, const Arguments& arguments, char* room,
                            runtime::StreamHandle stream, bool overlaps) const {
  RepackJobs jobs;
  FactorTensors tensors;
  for (const Operand operand : factors) {
    const bool is_a = operand == Operand::a;
    const Factor factor = problem.factor(operand);
    const std::optional<Repacking>& repacking = repackings_.at(is_a ? 0 : 1);
    for (int i = 0; i < factor.tensors; ++i) {
      const void* data =
          i == 0 ? (is_a ? arguments.a : arguments.b) : (is_a ? arguments.more_a : arguments.more_b).at(i - 1);
      GlobalMatrix& tensor = tensors.at(is_a ? 0 : 1).at(i) =
          problem.sparse && !is_a ? sparse_values(problem, data) : matrix_of(problem, operand, data);
      if (!repacking) continue;
      const auto blocks =
          static_cast<Word>(repack_blocks(repacking->to, factor.element_bytes(), repacking->transposes));
      RepackJob& job = jobs.job[jobs.count++] = {.to = repacking->to,
                                                 .from = tensor,
                                                 .blocks_per_batch = blocks,
                                                 .blocks = blocks * repacking->batches,
                                                 .transposes = repacking->transposes};
      job.to.data = std::exchange(room, room + repacking->bytes());
      jobs.blocks += static_cast<int>(job.blocks);
      tensor = job.to;
    }
  }
  if (kernel_)
    kernel_->launch({.grid = {jobs.blocks}, .block = {repack_threads}, .stream = stream, .overlaps = overlaps}, jobs);
  return tensors;
}

// The split reads single elements, with k contiguous.
Splitter::Splitter(const Problem& problem, Arch target, const LoadKernel& load)
    : given_(problem),
      halves_(as_multiplied(problem)),
      transposer_({.tile = {.copy_bytes = sizeof(float)}, .type = Type::f32}, problem, target, load),
      kernel_(load(split_source(target), "gemm_split")) {
  if (1.0 * problem.batches * (1.0 * problem.m + problem.n) > INT_MAX)
    throw BadInput("This GEMM has too many lines for f32tc, so split it.");
  constexpr std::size_t alignment = 256;
  std::size_t next = 0;
  starts_.front() = alignment;
  for (const Operand operand : factors) {
    for (const GlobalMatrix& matrix : {scales_of(halves_, operand), matrix_of(halves_, operand)}) {
      starts_.at(next + 1) = starts_.at(next) + round_up(bytes_of(matrix, problem.batches), alignment);
      ++next;
    }
  }
}

Arguments Splitter::run(Arguments arguments, char* room, runtime::StreamHandle stream, bool can_overlap) const {
  runtime::fill_bytes(room, 0, sizeof(Word), stream);
  const FactorTensors tensors = transposer_.run(given_, arguments, room + starts_.back(), stream, false);
  const auto job_for = [&](Operand operand) {
    const auto side = static_cast<std::size_t>(operand);
    const GlobalMatrix to = matrix_of(halves_, operand, room + starts_.at(2 * side + 1));
    return SplitJob{tensors.at(side).front(), to, reinterpret_cast<float*>(room + starts_.at(2 * side)),
                    static_cast<Word>(to.lines * batches_held(to, halves_))};
  };
  const SplitJobs jobs{job_for(Operand::a), job_for(Operand::b), reinterpret_cast<Word*>(room)};
  kernel_.launch({.grid = {static_cast<int>(jobs.a.blocks + jobs.b.blocks)},
                  .block = {split_threads},
                  .stream = stream,
                  .overlaps = can_overlap && transposer_.launches()},
                 jobs);
  arguments.a = jobs.a.to.data;
  arguments.b = jobs.b.to.data;
  arguments.scale_a = jobs.a.scales;
  arguments.scale_b = jobs.b.scales;
  return arguments;
}

}  // namespace lw::gemm::detail
