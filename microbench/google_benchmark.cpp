#include <lanewise/microbench/google_benchmark.hpp>

#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::microbench {
namespace {

class SilentReporter final : public benchmark::BenchmarkReporter {
 public:
  SilentReporter() {
    SetOutputStream(&discarded_);
    SetErrorStream(&discarded_);
  }
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}

 private:
  std::ostringstream discarded_;
};

/// The last value given to `flag`, which is empty if it stands alone.
std::optional<std::string> value_of(const std::vector<std::string>& flags, const std::string& flag) {
  std::optional<std::string> value;
  for (const std::string& given : flags) {
    if (given == flag || given.starts_with(flag + '=')) value = given.substr(std::min(given.size(), flag.size() + 1));
  }
  return value;
}

void report(benchmark::State& state, const BenchmarkRun& run) {
  state.SetIterationTime(run.seconds);
  state.SetLabel(run.label.c_str());  // NOLINT(readability-redundant-string-cstr): 1.7 and 1.8 both take this
  for (const Metric& metric : run.counters) state.counters[metric.name] = metric.median;
  if (!run.error.empty()) state.SkipWithError(run.error.c_str());  // NOLINT(readability-redundant-string-cstr)
}

}  // namespace

bool benchmark_lists(const std::vector<std::string>& flags) {
  const auto value = value_of(flags, "--benchmark_list_tests");
  return value && !is_one_of<std::string_view>(*value, "false", "0", "no", "off", "f", "n");
}

bool benchmark_prints(const std::vector<std::string>& flags) {
  return benchmark_lists(flags) || value_of(flags, "--benchmark_format");
}

void set_benchmark_flags(std::vector<std::string> flags) {
  // Google Benchmark would end the process over these.
  for (const char* flag : {"--benchmark_format", "--benchmark_out_format"}) {
    if (!is_one_of<std::string_view>(value_of(flags, flag).value_or("json"), "console", "json", "csv")) {
      throw BadInput(fmt::format("{} takes console, json or csv, after an equals sign.", flag));
    }
  }
  if (const auto path = value_of(flags, "--benchmark_out");
      path && !path->empty() && !std::ofstream(*path, std::ios::app)) {
    throw BadInput(fmt::format("cannot write '{}'; give --benchmark_out a file in a folder that exists.", *path));
  }
  static std::string program = "lanewise";  // Google Benchmark keeps the pointer.
  std::vector<char*> arguments{program.data()};
  for (std::string& flag : flags) arguments.push_back(flag.data());
  auto count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  benchmark::Initialize(&count, arguments.data());
  if (count > 1) {
    throw BadInput(
        fmt::format("neither bench nor Google Benchmark takes '{}'; see `lanewise bench --help`.", arguments[1]));
  }
}

// An empty pass leaves the meaning of the filter to Google Benchmark, and spares compiling what it drops.
Probes filtered(const Probes& probes) {
  std::set<std::size_t> kept;
  run_benchmarks(probes, false, [&](std::size_t index) {
    kept.insert(index);
    return BenchmarkRun{.error = "not run"};
  });
  Probes result;
  for (const std::size_t index : kept) result.push_back(probes[index]);
  return result;
}

void run_benchmarks(const Probes& probes, bool prints, const std::function<BenchmarkRun(std::size_t)>& run) {
  benchmark::ClearRegisteredBenchmarks();
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const auto body = [&run, i](benchmark::State& state) {
      while (state.KeepRunning()) report(state, run(i));
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks,readability-redundant-string-cstr): the registry owns it
    benchmark::RegisterBenchmark(probes[i].id().c_str(), body)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }
  SilentReporter silent;
  benchmark::RunSpecifiedBenchmarks(prints ? nullptr : &silent);
  benchmark::ClearRegisteredBenchmarks();
}

}  // namespace lw::microbench
