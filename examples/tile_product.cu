// One warp multiplies a 16x64 by a 64x16 bf16 matrix through lanewise's atoms, with no index arithmetic of its own.
//   nvcc -std=c++20 -arch=sm_80 -I include examples/tile_product.cu -o tile_product
#include <cuda_bf16.h>
#include <cstdio>

#include <lanewise/fragments/load_store.cuh>
#include <lanewise/ptx_atoms/atoms.cuh>

using Mma = lw::Atom<"m16n8k16.bf16">;
constexpr int rows = 16;
constexpr int cols = 16;
constexpr int depth = 64;

// Both are row-major. B's k is then not contiguous, so load() gives it ldmatrix's .trans.
constexpr lw::SharedTile a_tile = lw::shared_tile(rows, depth, lw::Type::bf16).swizzled(128);
constexpr lw::SharedTile b_tile = lw::shared_tile(depth, cols, lw::Type::bf16).swizzled(32);

template <lw::SharedTile Tile>
__device__ void copy_in(lw::SharedView<Tile> to, const __nv_bfloat16* from) {
  for (int i = 8 * lw::lane_index(); i < Tile.rows * Tile.cols; i += 8 * lw::warp_lanes) {
    lw::Atom<"cp.async.cg">::run<8>(to.address({i / Tile.cols, i % Tile.cols}), from + i);
  }
}

__global__ void tile_product(const __nv_bfloat16* A, const __nv_bfloat16* B, float* D) {
  __shared__ alignas(1024) __nv_bfloat16 a_memory[rows * depth];
  __shared__ alignas(1024) __nv_bfloat16 b_memory[depth * cols];
  const lw::SharedView<a_tile> a{lw::shared_address(a_memory)};
  const lw::SharedView<b_tile> b{lw::shared_address(b_memory)};
  copy_in(a, A);
  copy_in(b, B);
  lw::cp_async_commit();
  lw::cp_async_wait();
  __syncwarp();

  for (int n = 0; n < cols; n += Mma::n) {
    Mma::C sums{};
    for (int k = 0; k < depth; k += Mma::k) Mma::run(sums, lw::load<Mma::A>(a.at(0, k)), lw::load<Mma::B>(b.at(k, n)));
    lw::for_each(sums, [&](lw::Coord at, float sum) { D[at.row * cols + n + at.col] = sum; });
  }
}

int main() {
  struct Matrices {
    __nv_bfloat16 a[rows * depth], b[depth * cols];
    float d[rows * cols];
  }* m = nullptr;
  if (cudaMallocHost(&m, sizeof *m) != cudaSuccess) return std::puts("This needs an NVIDIA GPU."), 3;
  for (int i = 0; i < rows * depth; ++i) m->a[i] = static_cast<float>(i % 7 - 3);
  for (int i = 0; i < depth * cols; ++i) m->b[i] = static_cast<float>(i % 11 - 5);
  tile_product<<<1, lw::warp_lanes>>>(m->a, m->b, m->d);
  if (cudaDeviceSynchronize() != cudaSuccess) return std::puts("The kernel failed."), 1;

  int wrong = 0;
  for (int i = 0; i < rows * cols; ++i) {
    float sum = 0;
    for (int k = 0; k < depth; ++k) sum += float{m->a[i / cols * depth + k]} * float{m->b[k * cols + i % cols]};
    wrong += sum == m->d[i] ? 0 : 1;
  }
  std::printf("%d of %d elements from the GPU are wrong.\n", wrong, rows * cols);
  return wrong == 0 ? 0 : 1;
}
