// The values of %tid and its kin.
#include <lanewise/emulator/machine/machine.hpp>
#include <lanewise/ptx_atoms/sm_limits.cuh>

namespace lw::emulator {
namespace {

std::optional<int> special_along_axis(const Machine& m, const std::string& name, int lane) {
  const Launch& launch = m.launch;
  const Dim3& size = launch.block;
  const Dim3& group = launch.cluster;
  if (name.size() > 2 && name[name.size() - 2] == '.' && name.back() >= 'x' && name.back() <= 'z') {
    const std::string_view base(name.data(), name.size() - 2);
    const int axis = name.back() - 'x';
    const int thread = m.warp->index * warp_lanes + lane;
    if (base == "%tid") return unflatten(thread, size)[axis];
    if (base == "%ntid") return size[axis];
    if (base == "%ctaid") return m.block().index[axis];
    if (base == "%nctaid") return launch.grid[axis];
    if (base == "%clusterid") return m.block().index[axis] / group[axis];
    if (base == "%nclusterid") return launch.grid[axis] / group[axis];
    if (base == "%cluster_ctaid") return m.block().index[axis] % group[axis];
    if (base == "%cluster_nctaid") return group[axis];
  }
  return std::nullopt;
}

}  // namespace

u64 Machine::special(const std::string& name, int lane) {
  const Dim3& group = launch.cluster;
  if (const auto along = special_along_axis(*this, name, lane)) return *along;
  if (name == "%laneid") return lane;
  if (name == "%warpid") return warp->index;
  if (name == "%lanemask_eq") return lane_bit(lane);
  if (name == "%lanemask_lt") return low_bits(lane);
  if (name == "%lanemask_le") return low_bits(lane + 1);
  if (name == "%lanemask_ge") return all_lanes & ~low_bits(lane);
  if (name == "%lanemask_gt") return all_lanes & ~low_bits(lane + 1);
  if (name == "%cluster_ctarank") return block().rank;
  if (name == "%cluster_nctarank") return volume(group);
  if (name == "%is_explicit_cluster") return volume(group) > 1 || volume(program.cluster) > 0 ? 1 : 0;
  if (name == "%dynamic_smem_size" && launch.shared_bytes) return *launch.shared_bytes;
  if (name == group_scratch_register) return shared_variables[0].start;
  if (name == "%nwarpid") return limits_of(launch.arch).threads / warp_lanes;
  if (name == "%nsmid" || name == "%smid") {
    result.inexact = true;
    // Blocks are dealt to SMs in turn, which is one of the ways that a GPU may place them.
    return name == "%nsmid" ? launch.sm_count : (cluster().id * volume(group) + block().rank) % launch.sm_count;
  }
  if (name == "%clock" || name == "%clock64" || name == "%globaltimer" || name == "%globaltimer_lo") {
    result.inexact = true;
    return result.instructions;
  }
  refuse("a value for " + name);
}

}  // namespace lw::emulator
