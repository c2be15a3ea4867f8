#include <cstdio>

#include <lanewise/gemm/plan.hpp>

int main() try {
  const lw::gemm::Problem problem{.m = 256, .n = 128, .k = 64};
  std::puts(lw::gemm::describe(problem).c_str());
  std::puts(lw::runtime::compiler_version().c_str());
  std::puts(lw::gemm::Plan(lw::runtime::open_device(), problem).name().c_str());
} catch (const std::exception& error) {
  std::puts(error.what());
  return 3;
}
