#include <lanewise/emulator/machine/launch_rules.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/sm_limits.cuh>

namespace lw::emulator {
namespace {

constexpr int most_cluster_blocks = 16;
constexpr int most_grid_rows = 65535;  ///< Along y or z.
constexpr int grid_bits = 24;

}  // namespace

void check_launch(const Program& program, const Launch& launch) {
  for (int axis = 0; axis < 3; ++axis) {
    if (launch.grid[axis] < 1 || launch.block[axis] < 1 || launch.cluster[axis] < 1 ||
        launch.block[axis] > most_block_threads || launch.cluster[axis] > most_cluster_blocks ||
        (axis > 0 && launch.grid[axis] > most_grid_rows)) {
      throw BadInput(fmt::format("no GPU launches a grid of {} with blocks of {} in clusters of {}.",
                                 dim3_text(launch.grid), dim3_text(launch.block), dim3_text(launch.cluster)));
    }
    if (launch.grid[axis] % launch.cluster[axis] != 0) {
      throw BadInput(fmt::format("the grid, {}, must be whole clusters of {}.", dim3_text(launch.grid),
                                 dim3_text(launch.cluster)));
    }
  }
  const long long most = volume(program.largest_block) > 0
                             ? std::min<long long>(volume(program.largest_block), most_block_threads)
                             : most_block_threads;
  if (volume(launch.block) > most) {
    throw BadInput(fmt::format("a block of this kernel has at most {} threads, not {}.", most, volume(launch.block)));
  }
  if (volume(program.required_block) > 0 && program.required_block != launch.block) {
    throw BadInput(fmt::format("this kernel requires blocks of {}.", dim3_text(program.required_block)));
  }
  if (volume(launch.cluster) > most_cluster_blocks) {
    throw BadInput(fmt::format("a cluster has at most {} blocks.", most_cluster_blocks));
  }
  if (volume(launch.grid) > 1 << grid_bits) {
    throw Unavailable(fmt::format("the emulator runs at most 2^{} blocks; try a smaller problem.", grid_bits));
  }
  if (launch.parameters.size() != program.parameters.size()) {
    throw BadInput(
        fmt::format("the kernel has {} parameters, not {}.", program.parameters.size(), launch.parameters.size()));
  }
}

}  // namespace lw::emulator
