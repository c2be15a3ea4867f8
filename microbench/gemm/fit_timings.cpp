#include <lanewise/microbench/gemm/fit_timings.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <set>
#include <thread>

#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/gemm/plan.hpp>
#include <lanewise/microbench/gemm/suites.hpp>
#include <lanewise/microbench/gemm/timing.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/buffer.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/support/children.hpp>
#include <lanewise/support/parallel.hpp>
#include <lanewise/validators/gemm/verifier.hpp>
#include <lanewise/validators/harness/executor.hpp>

namespace lw::microbench {
namespace {

constexpr double shapes_a_second = 8;  ///< About what an H100 times.
constexpr int fit_kernels_a_share = 175;
constexpr int largest_fit_side = 1 << 15;
constexpr double most_fit_flops = 1.5e12;
constexpr double most_fit_bytes = 5e8;  ///< Of A, B and D together.

constexpr int fit_kinds = 13;

gemm::Problem draw_fit_problem(std::mt19937_64& engine, int kind) {
  const auto side = [&](double least, double most, int step) {
    const double unit = std::ldexp(static_cast<double>(engine() >> 11), -53);
    return step * std::max(static_cast<int>(std::lround(least * std::pow(most / least, unit) / step)), 1);
  };
  if (kind < 2) return {side(1, 100, 1), side(512, largest_fit_side, 128), side(512, 20000, 128)};
  if (kind < 5) return {side(90, 6000, kind == 2 ? 32 : 1), side(768, largest_fit_side, 128), side(768, 20000, 128)};
  if (kind < 6) return {side(128, 3000, 64), side(128, 3000, 64), side(256, largest_fit_side, 64)};
  if (kind < 7) return {side(96, 2500, 8), side(96, 2500, 8), side(400, 12000, 8)};
  if (kind < 9) return {side(64, 16384, 8), side(64, 16384, 8), side(64, 16384, 8)};
  if (kind < 10) return {side(1500, 16384, 8), side(1500, 16384, 8), side(500, 16384, 8)};
  if (kind < 11) return {side(500, largest_fit_side, 1), side(128, 8192, 32), side(16, 800, 32)};
  if (kind < 12) return {side(500, largest_fit_side, 8), side(128, 8192, 8), side(16, 400, 8)};
  return {.m = side(8, 2048, 1), .n = side(48, 3000, 32), .k = side(48, 3000, 32), .batches = side(4, 400, 1)};
}

/// Problems that share kernels, and their share of the kernels and of the time.
struct FitFamily {
  Type type;
  const char* layout;
  int shares = 1;
};

/// The first sets most coefficients, and the others only those that are theirs.
constexpr FitFamily fit_families[] = {{Type::bf16, "tn", 4}, {Type::bf16, "tt"}, {Type::bf16, "nt"},
                                      {Type::e4m3, "tn"},    {Type::s8, "tn"},   {Type::tf32, "tn"}};

std::size_t fit_bytes(const gemm::Problem& problem, Operand operand) {
  return round_up<std::size_t>(gemm::bytes_of(gemm::matrix_of(problem, operand), problem.batches), 1024);
}

/// Times a kernel in about a millisecond, where `GemmTimer` takes a third of a second. Calls still run in a graph, on
/// normal data from a cold L2.
class QuickTimer {
 public:
  QuickTimer(const runtime::Device& device, const validators::GemmVerifier& data, Type type)
      : l2_bytes_(device.l2_bytes), hold_(load_hold(device)), filled_{3 << 13, 8, (1 << 16) / gemm::bytes(type), type} {
    const validators::GemmTensors tensors(filled_, 0, inputs_.data());
    data.fill(tensors, 1);
    runtime::wait();
  }

  [[nodiscard]] bool has_room(const gemm::Plan& plan) const { return plan.workspace_bytes() <= workspace_.size(); }

  /// Of one call. Kernels that are to be compared get the same number of `calls`.
  [[nodiscard]] double seconds(const gemm::Plan& plan, const gemm::Problem& problem, int calls) {
    const std::size_t a_bytes = fit_bytes(problem, Operand::a);
    const std::size_t read = a_bytes + fit_bytes(problem, Operand::b);
    const std::size_t written = fit_bytes(problem, Operand::d);
    const std::size_t sets = std::max<std::size_t>(ceil_div(3 * l2_bytes_, read + written), 2);
    // Each timing goes on through the sets from where the last one stopped, so L2 never needs flushing.
    const auto call = [&] {
      const std::size_t set = ++turn_ % sets;
      const std::byte* a = inputs_.data() + set * read;
      plan.run({a, a + a_bytes, outputs_.data() + set * written, workspace_.data()}, stream_);
    };
    const runtime::Graph graph(stream_, [&] {
      for (int i = 0; i < calls; ++i) call();
    });
    runtime::Event start;
    runtime::Event stop;
    std::this_thread::sleep_until(rested_);
    hold_.launch({.stream = stream_}, 200'000);
    call();  // It brings the kernel's code into the caches.
    start.record(stream_);
    graph.launch(stream_);
    stop.record(stream_);
    const double each = stop.seconds_since(start) / calls;
    // Without a rest the GPU would reach its power limit, and slow every later kernel.
    rested_ = std::chrono::steady_clock::now() + std::chrono::microseconds(std::lround(3e6 * each * (calls + 1)));
    return each;
  }

 private:
  static constexpr std::size_t arena_bytes = std::size_t{1} << 30;

  std::size_t l2_bytes_;
  runtime::Kernel hold_;
  std::size_t turn_ = 0;
  std::chrono::steady_clock::time_point rested_;
  gemm::Problem filled_;
  runtime::Buffer<> inputs_{validators::GemmTensors(filled_, 0).bytes()};
  runtime::Buffer<> outputs_{arena_bytes};
  runtime::Buffer<> workspace_{arena_bytes / 2};
  runtime::Stream stream_;
};

/// Times one family.
class FitSweeper {
 public:
  FitSweeper(const runtime::Device& device, const FitSweep& sweep, FitFamily family, double seconds)
      : device_(device),
        sweep_(sweep),
        family_(family),
        seconds_(seconds),
        problems_(fit_problems(family.type, family.layout, static_cast<int>(shapes_a_second * seconds), sweep.seed)),
        verifier_(device) {}

  FitTimings run() {
    FitTimings result{.machine = validators::describe_machine(device_), .l2_bytes = device_.l2_bytes};
    const std::vector<gemm::Config> configs = likely_kernels();
    const std::string label = fmt::format("{} {}", name(family_.type), family_.layout);
    sweep_.progress(fmt::format("compiling {} {} kernels", configs.size(), label));
    load(configs, result);
    QuickTimer timer(device_, verifier_, family_.type);
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds_);
    for (std::size_t i = 0; i < problems_.size() && std::chrono::steady_clock::now() < end; ++i) {
      sweep_.progress(fmt::format("timed {} of {} {} shapes", i, problems_.size(), label));
      result.shapes.push_back(time(timer, problems_[i]));
    }
    validators::read_health_after(result.machine);
    return result;
  }

 private:
  /// Those that today's model most often puts near the top.
  [[nodiscard]] std::vector<gemm::Config> likely_kernels() const {
    std::map<std::string, std::pair<double, gemm::Config>> votes;
    for (const gemm::Problem& problem : problems_) {
      const std::vector<gemm::Selection> ranked = gemm::rank_kernels(device_, problem);
      for (std::size_t place = 0; place < std::min<std::size_t>(ranked.size(), 60); ++place) {
        auto& [count, config] = votes[gemm::flags_of(gemm::choice_of(ranked[place].config))];
        count += 1.0 / static_cast<double>(place + 2);
        config = ranked[place].config;
      }
    }
    std::multimap<double, gemm::Config, std::greater<>> by_votes;
    for (const auto& [flags, vote] : votes) by_votes.insert(vote);
    std::vector<gemm::Config> configs;
    for (const auto& [count, config] : by_votes) {
      if (std::ssize(configs) < fit_kernels_a_share * family_.shares) configs.push_back(config);
    }
    return configs;
  }

  /// NVRTC parses under one lock in each process, so threads would queue. A failure shows later, in `load`.
  void fill_cache(std::span<const gemm::Config> configs) const {
    if (!support::cache_folder()) return;
    const std::size_t cores = support::usable_cores();
    std::vector<support::ChildWork> jobs;
    for (std::size_t first = 0; first < cores; ++first) {
      jobs.emplace_back([&, first](const support::Send& send) {
        for (std::size_t i = first; i < configs.size(); i += cores) {
          try {
            runtime::compile(gemm::kernel_source(configs[i], device_.compile_target));
          } catch (const runtime::CompileError&) {  // NOLINT(bugprone-empty-catch)
          }
          send(i);
        }
      });
    }
    std::size_t compiled = 0;
    const auto count = [&](std::size_t, const support::Json&) {
      sweep_.progress(fmt::format("compiled {} of {} kernels", ++compiled, configs.size()));
    };
    if (support::run_children(jobs, count).interrupted)
      throw Unavailable("The fit was interrupted, so nothing changed.");
  }

  /// Compiles them, and verifies each on one ragged problem that is deep enough for any cluster.
  void load(std::span<const gemm::Config> configs, FitTimings& result) {
    gemm::Problem problem{777, 1096, 4240 / gemm::bytes(family_.type), family_.type};
    gemm::set_layout(problem, family_.layout);
    std::vector<std::optional<gemm::Kernel>> built(configs.size());
    std::vector<std::string> failures(configs.size());
    fill_cache(configs);
    support::parallel_for(configs.size(), [&](std::size_t i) {
      try {
        built[i].emplace(device_, configs[i]);
      } catch (const runtime::CompileError& error) {
        failures[i] = error.what();
      }
    });
    std::vector<validators::GemmCandidate> candidates;
    for (const std::optional<gemm::Kernel>& kernel : built) {
      if (kernel) candidates.push_back(validators::candidate_of({*kernel, problem}));
    }
    const std::vector<validators::GemmVerdict> verdicts = verifier_.verify(problem, candidates);
    for (std::size_t i = 0, next = 0; i < configs.size(); ++i) {
      const std::string flags = gemm::flags_of(gemm::choice_of(configs[i]));
      const std::optional<gemm::Kernel>& kernel = built[i];
      if (kernel) failures[i] = verdicts[next++].failure;
      if (!kernel || !failures[i].empty()) {
        result.failures.push_back(flags + ": " + failures[i]);
        continue;
      }
      indices_.emplace(flags, kernels_.size());
      kernels_.push_back(*kernel);
      result.kernels.push_back(flags);
    }
  }

  ShapeTimings time(QuickTimer& timer, const gemm::Problem& problem) {
    const std::vector<gemm::Selection> ranked = gemm::rank_kernels(device_, problem);
    const double expected = ranked.front().cycles / 1.8e9;
    const int calls = std::clamp(static_cast<int>(2e-4 / expected), 1, 24);
    const auto wanted = static_cast<std::size_t>(std::clamp(0.004 / expected, 24.0, 56.0));
    ShapeTimings timed{problem};
    for (const gemm::Selection& one : ranked) {
      const auto found = indices_.find(gemm::flags_of(gemm::choice_of(one.config)));
      if (found == indices_.end()) continue;
      const gemm::Plan plan(kernels_[found->second], problem, one.splits);
      if (!timer.has_room(plan)) continue;
      timed.timings.push_back({found->second, static_cast<int>(1e9 * timer.seconds(plan, problem, calls))});
      if (timed.timings.size() == wanted) break;
    }
    return timed;
  }

  const runtime::Device& device_;
  const FitSweep& sweep_;
  FitFamily family_;
  double seconds_;
  std::vector<gemm::Problem> problems_;
  validators::GemmVerifier verifier_;
  std::vector<gemm::Kernel> kernels_;
  std::map<std::string, int> indices_;
};

}  // namespace

void FitTimings::append(const FitTimings& more) {
  if (shapes.empty()) std::tie(machine, l2_bytes) = std::tie(more.machine, more.l2_bytes);
  if (machine.gpu != more.machine.gpu || machine.sms != more.machine.sms) {
    throw BadInput(fmt::format("A fit is for one kind of GPU, but the timings are of {} and of {}; give only one's.",
                               machine.gpu, more.machine.gpu));
  }
  for (const ShapeTimings& timed : more.shapes) {
    for (KernelTiming& timing : shapes.emplace_back(timed).timings) timing.kernel += static_cast<int>(kernels.size());
  }
  kernels.insert(kernels.end(), more.kernels.begin(), more.kernels.end());
  failures.insert(failures.end(), more.failures.begin(), more.failures.end());
}

std::vector<gemm::Problem> fit_problems(Type type, std::string_view layout, int count, std::uint64_t seed) {
  std::set<std::pair<int, int>> reported;
  for (const std::string& suite : gemm_suite_names()) {
    for (const Shape shape : gemm_suite(suite)) reported.emplace(shape.n, shape.k);
  }
  std::mt19937_64 engine(~seed + static_cast<int>(type) - static_cast<int>(Type::bf16));
  std::vector<gemm::Problem> problems;
  while (std::ssize(problems) < count) {
    const gemm::Problem layer = draw_fit_problem(engine, static_cast<int>(problems.size() % fit_kinds));
    const auto [m, n, k] = product_of_layer({layer.m, layer.n, layer.k}, layout);
    // Lines are as long in bytes whatever the type, so they stay aligned.
    gemm::Problem problem{.m = m, .n = n, .k = 2 * k / gemm::bytes(type), .type = type, .batches = layer.batches};
    gemm::set_layout(problem, layout);
    const std::size_t bytes =
        fit_bytes(problem, Operand::a) + fit_bytes(problem, Operand::b) + fit_bytes(problem, Operand::d);
    const bool is_quick =
        2.0 * m * n * k * problem.batches <= most_fit_flops && static_cast<double>(bytes) <= most_fit_bytes;
    if (is_quick && !reported.contains({n, problem.k})) problems.push_back(problem);
  }
  return problems;
}

FitTimings time_for_fit(const runtime::Device& device, const FitSweep& sweep) {
  if (!gemm::uses_wgmma(gemm::pipelines_for(device).front())) {
    throw Unavailable(
        fmt::format("Only wgmma's cost model is fitted, and {} has no wgmma; use `lanewise tune`.", device.label()));
  }
  device.make_current();
  int shares = 0;
  const auto is_wanted = [&](FitFamily family) { return std::ranges::count(sweep.types, family.type) > 0; };
  for (const FitFamily family : fit_families) shares += is_wanted(family) ? family.shares : 0;
  FitTimings timings;
  for (const FitFamily family : fit_families) {
    if (is_wanted(family))
      timings.append(FitSweeper(device, sweep, family, 1.0 * sweep.seconds * family.shares / shares).run());
  }
  return timings;
}

support::Json timings_json(const FitTimings& timings) {
  support::Json json{{"l2_bytes", timings.l2_bytes},
                     {"kernels", timings.kernels},
                     {"failures", timings.failures},
                     {"shapes", support::Json::array()}};
  for (const auto& [problem, times] : timings.shapes) {
    support::Json pairs = support::Json::array();
    for (const auto [kernel, nanoseconds] : times) pairs.push_back({kernel, nanoseconds});
    json["shapes"].push_back({{"m", problem.m},
                              {"n", problem.n},
                              {"k", problem.k},
                              {"dtype", name(problem.type)},
                              {"layout", gemm::layout_name(problem.a_order, problem.b_order)},
                              {"batches", problem.batches},
                              {"timings", pairs}});
  }
  return json;
}

FitTimings read_fit_timings(const std::filesystem::path& path) {
  const support::Json result = output::load_result(path, "fit");
  const auto within = [&](const support::Json& json, int least, std::size_t end) {
    const int value = support::integer_of<int>(json);
    if (value < least || std::cmp_greater_equal(value, end)) throw std::out_of_range(json.dump() + " is out of range");
    return value;
  };
  const auto positive = [&](const support::Json& json) { return within(json, 1, gemm::largest_extent); };
  std::string place;
  try {
    FitTimings timings{.machine = result.at("machine"),
                       .l2_bytes = positive(result.at("l2_bytes")),
                       .kernels = result.at("kernels"),
                       .failures = result.at("failures")};
    positive(result.at("machine").at("sms"));
    for (const std::string& flags : timings.kernels) gemm::parse_choice(flags);
    for (const support::Json& row : result.at("shapes")) {
      place = fmt::format("shape {}: ", timings.shapes.size() + 1);
      ShapeTimings timed{{positive(row.at("m")), positive(row.at("n")), positive(row.at("k")),
                          named(fit_types, row.at("dtype").get<std::string>())}};
      gemm::set_layout(timed.problem, row.value("layout", "tn"));
      timed.problem.batches = positive(row.value("batches", support::Json(1)));
      for (const support::Json& pair : row.at("timings"))
        timed.timings.push_back({within(pair.at(0), 0, timings.kernels.size()), positive(pair.at(1))});
      timings.shapes.push_back(std::move(timed));
    }
    return timings;
  } catch (const std::exception& cause) {
    support::detail::refuse_damaged(path.string(), std::runtime_error(place + cause.what()));
  }
}

}  // namespace lw::microbench
