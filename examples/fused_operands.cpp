// Several A, B and D tensors in one kernel: D = (A0 ∘ A1)·(B0 + B1) ∘ row_scale + residual. The products and sums of
// the operands are formed in registers, on their way to the tensor cores, and never reach global memory.
#include <exception>

#include <lanewise/gemm/plan.hpp>

#include "host_matrix.hpp"

constexpr const char* functors = R"(
struct Product {
  __device__ float operator()(float value, float mask) const { return value * mask; }
};
struct ScaleThenAdd {
  __device__ float operator()(float sum, float row_scale, float residual) const { return sum * row_scale + residual; }
};
)";

int main() try {
  using namespace lw::gemm;
  constexpr int m = 150;
  constexpr int n = 100;
  constexpr int k = 328;
  const Fusion fusion{.source = functors,
                      .epilogue = "ScaleThenAdd",
                      .inputs = {{.spread = Spread::per_row}, {.spread = Spread::matrix}},
                      .a_count = 2,
                      .b_count = 2,
                      .combine_a = "Product"};  // B's tensors are added, as no functor is named.
  const Plan plan(lw::runtime::open_device(), {.m = m, .n = n, .k = k, .fusion = fusion});
  std::puts(plan.name().c_str());

  const HostMatrix activations(m, k, 1);
  const HostMatrix mask(m, k, 2);
  const HostMatrix weights(n, k, 3);
  const HostMatrix update(n, k, 4);
  const HostMatrix row_scale(m, 1, 5);
  const HostMatrix residual(m, n, 6);
  HostMatrix d(m, n, 7);
  const lw::runtime::Buffer<> workspace(plan.workspace_bytes());
  plan.run({.a = activations.data(),
            .b = weights.data(),
            .d = d.data(),
            .workspace = workspace.data(),
            .inputs = {row_scale.data(), residual.data()},
            .more_a = {mask.data()},
            .more_b = {update.data()}});

  return d.check([&](int row, int col) {
    double sum = 0;
    for (int i = 0; i < k; ++i) sum += activations(row, i) * mask(row, i) * (weights(col, i) + update(col, i));
    return sum * row_scale(row, 0) + residual(row, col);
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
