// Thread-block clusters, from sm_90 on.
#pragma once

#include <lanewise/ptx_atoms/registers.cuh>

namespace lw {

LW_DEVICE int cluster_rank() {
  int rank = 0;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

/// A barrier for every thread of the cluster, which also orders their memory accesses.
LW_DEVICE void cluster_sync() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }

/// The same barrier, but it orders only what a fence before it does, which makes it much quicker.
LW_DEVICE void cluster_meet() { asm volatile("barrier.cluster.arrive.relaxed;\nbarrier.cluster.wait;" ::: "memory"); }

/// The same place as `address`, in the shared memory of block `rank`.
LW_DEVICE SharedAddress in_block(SharedAddress address, int rank) {
  SharedAddress remote{};
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote.value) : "r"(address.value), "r"(rank));
  return remote;
}

}  // namespace lw
