// A GEMM with an epilogue of your own: D = leaky_relu(A·B + bias) · gate. K is split, and the functor still sees each
// whole sum once.
#include <exception>

#include <lanewise/gemm/plan.hpp>

#include "host_matrix.hpp"

constexpr const char* functor = R"(
struct GatedLeakyRelu {
  __device__ float operator()(float sum, float bias, float gate) const {
    const float x = sum + bias;
    return (x < 0 ? x / 8 : x) * gate;
  }
};
)";

int main() try {
  using namespace lw::gemm;
  constexpr int m = 50;
  constexpr int n = 90;
  constexpr int k = 2000;
  const Fusion fusion{.source = functor,
                      .epilogue = "GatedLeakyRelu",
                      .inputs = {{.spread = Spread::per_column}, {.spread = Spread::matrix}}};
  const Plan plan(lw::runtime::open_device(), {.m = m, .n = n, .k = k, .fusion = fusion}, {.splits = 4});
  std::puts(plan.name().c_str());

  const HostMatrix a(m, k, 1);
  const HostMatrix weights(n, k, 2);  // B with k contiguous, as a linear layer keeps it.
  const HostMatrix bias(1, n, 3);
  const HostMatrix gate(m, n, 4);
  HostMatrix d(m, n, 5);
  const lw::runtime::Buffer<> workspace(plan.workspace_bytes());
  plan.run({.a = a.data(),
            .b = weights.data(),
            .d = d.data(),
            .workspace = workspace.data(),
            .inputs = {bias.data(), gate.data()}});

  return d.check([&](int row, int col) {
    double x = bias(0, col);
    for (int i = 0; i < k; ++i) x += a(row, i) * weights(col, i);
    return (x < 0 ? x / 8 : x) * gate(row, col);
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
