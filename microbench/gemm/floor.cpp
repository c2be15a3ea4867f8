#include <lanewise/microbench/gemm/floor.hpp>

#include <algorithm>
#include <string_view>

#include <lanewise/microbench/probe.hpp>
#include <lanewise/ptx_atoms/h100.cuh>

namespace lw::microbench {
namespace {

// These three were measured on an H100 SXM.
constexpr double floor_launch_seconds = 2.5e-6;
constexpr double floor_bf16_flops = 850e12;
/// TMA reads 3.2 TB/s, where the memory's clock and bus give 3.352.
constexpr double floor_dram_fraction = 3.2 / 3.352;

/// The H200 SXM has the same chip, clock and power limit. The PCIe and NVL cards, and MIG slices, do not.
bool is_hopper_sxm(const runtime::Device& device) {
  return is_one_of<std::string_view>(device.name, "NVIDIA H100 80GB HBM3", "NVIDIA H200") &&
         device.sm_count == h100_sms && !device.overridden();
}

/// Gaps between lines are not moved, and a matrix that all batches share is moved once.
double compulsory_bytes(const gemm::Problem& problem) {
  const auto moved = [&](const gemm::GlobalMatrix& matrix, Type type) {
    return 1.0 * matrix.lines * matrix.line_elements * gemm::bytes(type) *
           (matrix.batch_bytes == 0 ? 1 : problem.batches);
  };
  const auto of = [&](Operand operand) { return moved(gemm::matrix_of(problem, operand), problem.type_of(operand)); };
  double total = problem.fusion.a_count * of(Operand::a) + problem.fusion.b_count * of(Operand::b) + of(Operand::d);
  if (problem.adds_c()) total += of(Operand::c);
  for (const gemm::Input& input : gemm::inputs_of(problem)) total += moved(gemm::matrix_of(problem, input), input.type);
  return total;
}

}  // namespace

std::optional<double> floor_seconds(const runtime::Device& device, const gemm::Problem& problem) {
  const std::optional<double> gigabytes_per_second = dram_peak(device);
  if (problem.type != Type::bf16 || problem.sparse || !is_hopper_sxm(device) || !gigabytes_per_second)
    return std::nullopt;
  const double moving = compulsory_bytes(problem) / (floor_dram_fraction * *gigabytes_per_second * 1e9);
  return floor_launch_seconds + std::max(moving, problem.flops() / floor_bf16_flops);
}

}  // namespace lw::microbench
