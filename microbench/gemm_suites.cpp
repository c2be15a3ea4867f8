#include <lanewise/microbench/gemm_suites.hpp>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::microbench {
namespace {

struct Suite {
  const char* name;
  std::vector<Shape> shapes;
};

std::vector<Suite> suites() {
  // clang-format off
  return {
      {"large", {{2048, 2048, 2048}, {4096, 4096, 4096}, {8192, 8192, 8192}, {16384, 16384, 16384}, {4096, 14336, 4096},
                 {4096, 4096, 14336}, {8192, 6144, 4096}, {8192, 8192, 512}, {3000, 5000, 2000}}},
      {"small", {{512, 512, 512}, {1024, 1024, 1024}, {256, 256, 65536}}},
      {"skinny", {{1, 8192, 8192}, {16, 14336, 4096}, {64, 4096, 14336}, {128, 8192, 8192}}},
      {"unaligned", {{4095, 4097, 4099}, {2048, 50257, 768}, {8191, 8191, 8191}, {5000, 3001, 1023}}},
  };
  // clang-format on
}

}  // namespace

std::vector<std::string> gemm_suite_names() {
  std::vector<std::string> names;
  for (const Suite& suite : suites()) names.emplace_back(suite.name);
  names.emplace_back("all");
  return names;
}

std::vector<Shape> gemm_suite(std::string_view name) {
  std::vector<Shape> shapes;
  for (const Suite& suite : suites()) {
    if (name == "all" || name == suite.name) shapes.insert(shapes.end(), suite.shapes.begin(), suite.shapes.end());
  }
  if (shapes.empty()) throw BadInput("'" + std::string(name) + "' is not a suite; `lanewise gemm --help` lists them.");
  return shapes;
}

}  // namespace lw::microbench
