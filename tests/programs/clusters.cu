// Clusters whose size a launch attribute gives, with more dynamic shared memory than a block gets unasked.
#include <cooperative_groups.h>

#include "common.cuh"

constexpr int shared_bytes = 64 << 10;

__global__ void rotate(const int* in, int* out) {
  extern __shared__ int dynamic[];
  int* tile = dynamic + shared_bytes / sizeof(int) - blockDim.x;
  const auto cluster = cooperative_groups::this_cluster();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = in[i];
  cluster.sync();
  out[i] = cluster.map_shared_rank(tile, (cluster.block_rank() + 1) % cluster.num_blocks())[threadIdx.x] - in[i];
  cluster.sync();
}

int main() {
  const int* in = filled<int>(8 * 64, 1000);
  int* out = filled<int>(8 * 64, 0);
  MUST(cudaFuncSetAttribute(rotate, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  for (const unsigned size : {2, 4, 8}) {
    cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {size, 1, 1};
    const cudaLaunchConfig_t config{8, 64, shared_bytes, nullptr, &attribute, 1};
    MUST(cudaLaunchKernelEx(&config, rotate, in, out));
    show("rotated", out, 8 * 64);
  }
}
