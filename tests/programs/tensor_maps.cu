// Tensor maps of one, three and five dimensions, with boxes that pass the tensor's edge.
#include "common.cuh"
#include "tma.cuh"

constexpr int box_elements = 64;

template <int Rank>
__global__ void load_box(const __grid_constant__ CUtensorMap map, float* out) {
  __shared__ alignas(128) float box[box_elements];
  __shared__ unsigned long long full;
  const unsigned to = shared_address(box), barrier = shared_address(&full);
  if (threadIdx.x == 0) {
    init_barrier(barrier);
    expect_bytes(barrier, sizeof box);
#define LOAD(RANK, AT)                                                                                             \
  asm volatile("cp.async.bulk.tensor." RANK ".shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {" AT \
               "}], [%2];" ::"r"(to),                                                                              \
               "l"(&map), "r"(barrier)                                                                             \
               : "memory")
    if constexpr (Rank == 1) LOAD("1d", "600");
    if constexpr (Rank == 3) LOAD("3d", "4, 7, 1");
    if constexpr (Rank == 5) LOAD("5d", "4, 2, 1, 2, 1");
  }
  __syncthreads();
  wait_for(barrier, 0);
  out[threadIdx.x] = box[threadIdx.x];
}

template <int Rank>
void try_rank(std::vector<cuuint64_t> extents, std::vector<cuuint32_t> box) {
  decltype(cuTensorMapEncodeTiled)* encode = nullptr;
  MUST(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", reinterpret_cast<void**>(&encode), 12000,
                                        cudaEnableDefault));
  std::vector<cuuint64_t> strides;
  for (const cuuint64_t extent : extents)
    strides.push_back((strides.empty() ? sizeof(float) : strides.back()) * extent);
  const cuuint32_t steps[] = {1, 1, 1, 1, 1};
  CUtensorMap map;
  MUST(encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, Rank, filled<float>(strides.back() / sizeof(float), 999),
              extents.data(), strides.data(), box.data(), steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
              CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  float* out = filled<float>(box_elements, 0);
  load_box<Rank><<<1, box_elements>>>(map, out);
  show("box", out, box_elements);
}

int main() {
  try_rank<1>({640}, {64});
  try_rank<3>({16, 9, 4}, {8, 4, 2});
  try_rank<5>({8, 3, 3, 4, 3}, {4, 2, 2, 2, 2});
}
