// Every name in the manual's page on calling the GEMM from C++. Without a GPU, it stops at open_device.
#include <cstdint>
#include <cstdio>
#include <type_traits>

#include <lanewise/gemm/plan.hpp>
#include <lanewise/gemm/predict.hpp>
#include <lanewise/runtime/buffer.hpp>

namespace {

using namespace lw::gemm;

static_assert(std::is_function_v<decltype(make_params)> && std::is_function_v<decltype(schedule_of)>);
static_assert(std::is_member_function_pointer_v<decltype(&Plan::launch)>);

Problem with_every_field(Problem problem) {
  problem.type = problem.out = lw::Type::bf16;
  problem.a_order = lw::Order::row;
  problem.b_order = lw::Order::col;
  problem.lda = problem.ldb = problem.k;
  problem.ldc = problem.ldd = problem.n;
  problem.alignment = 16;
  problem.alpha = 1;
  problem.beta = 0;
  problem.scaled = false;
  problem.batches = 1;
  problem.stride_a = problem.stride_b = problem.stride_c = problem.stride_d = 0;
  return problem;
}

void print_fusions(Problem problem) {
  for (const Activation activation : {Activation::relu, Activation::gelu, Activation::gelu_tanh, Activation::silu}) {
    problem.fusion = {.bias = true, .activation = activation, .residual = true};
    std::puts(describe(problem).c_str());
  }
  problem.fusion = {.a_count = 2, .b_count = 2, .combine_a = "Add", .combine_b = "Add"};
  std::puts(describe(problem).c_str());
}

int run(const Problem& problem) {
  const Plan first(lw::runtime::open_device(), problem, Choice{});
  const Plan plan = Plan(first.kernel(), problem).with_factors(1, 0);
  const lw::runtime::Buffer<std::uint16_t> inputs(problem.m * problem.k);
  const lw::runtime::Buffer<std::uint16_t> d(problem.m * problem.n);
  const lw::runtime::Buffer<> workspace(plan.workspace_bytes());
  Arguments arguments{inputs.data(), inputs.data(), d.data(), workspace.data()};
  arguments.overlap = false;
  if (plan.kernel().why_unsupported(problem) || plan.why_unsupported(arguments)) return 1;
  plan.run(arguments, nullptr);
  std::printf("%s: %zu atoms, %zu results\n", plan.name().c_str(), plan.atoms().size(), d.download().size());
  return 0;
}

}  // namespace

int main() try {
  const Problem problem{.m = 256, .n = 128, .k = 64};
  std::puts(describe(problem).c_str());
  std::puts(lw::runtime::compiler_version().c_str());
  print_fusions(problem);
  return run(with_every_field(problem));
} catch (const lw::Unavailable& error) {
  std::puts(error.what());
  return 3;
}
