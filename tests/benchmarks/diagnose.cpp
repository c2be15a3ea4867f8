// How long `diagnose` takes over one wrong element of a square product, once the files are read.
#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <random>

#include <lanewise/debug/diagnose/diagnose.hpp>

namespace lw::debug::diagnose {
namespace {

void one_wrong(benchmark::State& state) {
  const auto side = static_cast<int>(state.range(0));
  std::mt19937 random(side);
  std::normal_distribution<float> normal;
  debug::diagnose::Matrix a{side, side};
  debug::diagnose::Matrix b{side, side};
  for (int i = 0; i < side * side; ++i) {
    a.values.push_back(normal(random));
    b.values.push_back(normal(random));
  }
  debug::diagnose::UserNumbers given{.a = a, .b = b};
  debug::diagnose::expect_product(given, a, b);
  given.actual = given.expected;
  for (double& value : given.actual.values) value = static_cast<float>(value);
  given.actual.values.back() += 9;
  for ([[maybe_unused]] auto iteration : state) {
    debug::diagnose::expect_product(given, a, b);
    const debug::Diagnosis diagnosis = debug::diagnose::explain(given);
    if (!has_errors(diagnosis.findings) || diagnosis.worst_error.element != fmt::format("D[{0}][{0}]", side - 1))
      state.SkipWithError("the wrong element was not named");
  }
}

BENCHMARK(one_wrong)->Arg(256)->Arg(1024)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace lw::debug::diagnose

BENCHMARK_MAIN();
