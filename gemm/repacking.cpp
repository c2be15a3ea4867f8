#include <lanewise/gemm/repacking.hpp>

#include <fmt/core.h>

#include <utility>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::gemm {
namespace {

/// A tensor map has two dimensions, so it sees batches as more lines. Lines along k must not run into the next batch.
bool batches_stack(const Config& config, const Problem& problem, Operand operand) {
  const GlobalMatrix matrix = matrix_of(problem, operand);
  if (matrix.batch_bytes == 0) return true;
  return matrix.batch_bytes % matrix.pitch_bytes == 0 &&
         bytes_of(matrix, problem.batches) / matrix.pitch_bytes <= largest_extent &&
         (k_is_contiguous(config, operand) || problem.k % config.tile.block.k == 0);
}

}  // namespace

std::optional<Repacking> repacking_of(const Config& config, const Problem& problem, Operand operand) {
  if (problem.flops() == 0) return std::nullopt;
  const bool wgmma = uses_wgmma(config.pipeline);
  const bool transposes = operand == Operand::a ? config.a_order != problem.a_order : config.b_order != problem.b_order;
  const bool readable = wgmma ? lines_start_aligned(problem, operand) && batches_stack(config, problem, operand)
                              : is_aligned(problem, operand, config.tile.copy_bytes);
  if (readable && !transposes) return std::nullopt;

  GlobalMatrix to = matrix_of(problem, operand);
  const int batches = to.batch_bytes == 0 ? 1 : problem.batches;
  if (transposes) std::swap(to.lines, to.line_elements);
  if (wgmma && batches > 1 && !k_is_contiguous(config, operand)) to.lines = round_up(to.lines, config.tile.block.k);
  if (wgmma && 1LL * to.lines * batches > largest_extent) {
    throw BadInput("This GEMM's batches have more lines than one tensor map holds, so split it.");
  }
  // Lines of whole 128-byte cache lines, so that no load straddles two.
  to.pitch_bytes = round_up<long long>(1LL * to.line_elements * bytes(problem.type), widest_slab_bytes);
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

}  // namespace lw::gemm
