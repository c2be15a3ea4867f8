#include <lanewise/microbench/gemm/fit.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <tuple>

#include <lanewise/gemm/dispatch/cost.hpp>
#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/h100.cuh>
#include <lanewise/support/parallel.hpp>

namespace lw::microbench {
namespace {

using gemm::coefficient_names;
using gemm::Coefficients;
using Column = std::vector<double>;

constexpr std::size_t held_out_stride = 7;
constexpr std::size_t least_fit_shapes = 50;

/// One shape's kernels.
struct Contest {
  runtime::Device device;
  gemm::Problem problem;
  std::vector<std::tuple<gemm::Config, gemm::Schedule, gemm::StoreTraits>> kernels;
  Column measured;  ///< Logarithms of times, as is all that the fit compares.
  Column weights;

  [[nodiscard]] Column predicted(const Coefficients& model) const {
    Column times;
    for (const auto& [config, schedule, store] : kernels)
      times.push_back(std::log(expected_nanoseconds(device, config, problem, schedule, store, model)));
    return times;
  }
};

std::vector<Contest> contests_of(const FitTimings& timings) {
  const runtime::Device device = timed_device(timings);
  std::map<std::tuple<int, Type, Order, Order>, gemm::Config> configs;
  std::vector<Contest> contests;
  for (const auto& [problem, times] : timings.shapes) {
    const std::vector<gemm::Selection> considered = gemm::rank_kernels(device, problem);
    Contest contest{device, problem};
    for (const auto [kernel, nanoseconds] : times) {
      const auto [entry, is_new] = configs.try_emplace({kernel, problem.type, problem.a_order, problem.b_order});
      gemm::Config& config = entry->second;
      if (is_new) config = gemm::complete(device.arch, problem, gemm::parse_choice(timings.kernels.at(kernel)));
      // The model knows any band, so another one's timing still informs it.
      const auto is_alike = [&](gemm::Selection one) {
        one.config.tile.band = config.tile.band;
        return one.config == config;
      };
      if (std::ranges::none_of(considered, is_alike)) continue;
      const gemm::Schedule schedule = schedule_of(config, problem, gemm::expected_resident(device, config));
      contest.kernels.emplace_back(config, schedule, store_traits(config));
      contest.measured.push_back(std::log(nanoseconds));
    }
    if (contest.measured.size() > 1) contests.push_back(std::move(contest));
  }
  return contests;
}

Regret regret_of(std::span<const Contest> contests, const Coefficients& model) {
  Regret regret{.shapes = static_cast<int>(contests.size())};
  for (const Contest& contest : contests) {
    const Column predicted = contest.predicted(model);
    const double chosen = contest.measured[std::ranges::min_element(predicted) - predicted.begin()];
    const double lost = std::expm1(chosen - std::ranges::min(contest.measured));
    regret.mean += lost / regret.shapes;
    regret.worst = std::max(regret.worst, lost);
  }
  return regret;
}

/// Only the order at the top matters, so a kernel counts if it is fast, or if the model thinks so.
void weigh(Contest& contest, const Coefficients& model) {
  const Column predicted = contest.predicted(model);
  const double best = std::ranges::min(contest.measured);
  const double favourite = std::ranges::min(predicted);
  constexpr double near = 0.03;
  Column weights;
  for (std::size_t i = 0; i < predicted.size(); ++i)
    weights.push_back(std::exp((best - contest.measured[i]) / near) + std::exp((favourite - predicted[i]) / near) +
                      0.01);
  const double total = std::reduce(weights.begin(), weights.end());
  // Half of the last weight stays, or a kernel that was just corrected would be forgotten.
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] = contest.weights.empty() ? weights[i] / total : std::midpoint(weights[i] / total, contest.weights[i]);
  contest.weights = weights;
}

/// An error that all of a shape's kernels share changes no choice, so most of it is forgiven.
Column residuals(std::span<const Contest> contests, const Coefficients& model) {
  constexpr double forgiven = 0.85;
  Column all;
  for (const Contest& contest : contests) {
    Column errors = contest.predicted(model);
    for (std::size_t i = 0; i < errors.size(); ++i) errors[i] -= contest.measured[i];
    const double shared = std::inner_product(errors.begin(), errors.end(), contest.weights.begin(), 0.0);
    for (std::size_t i = 0; i < errors.size(); ++i)
      all.push_back(std::sqrt(contest.weights[i]) * (errors[i] - forgiven * shared));
  }
  return all;
}

double dot(const Column& a, const Column& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

/// One damped Gauss-Newton step in the coefficients' logarithms, which keeps them positive.
Coefficients improved(std::span<const Contest> contests, Coefficients model) {
  constexpr std::size_t count = std::size(coefficient_names);
  constexpr double nudge = 1e-4;
  const double damping = 2e-5 * static_cast<double>(contests.size());
  const Column errors = residuals(contests, model);
  std::vector<Column> slopes(count);
  support::parallel_for(count, [&](std::size_t i) {
    Coefficients nudged = model;
    nudged.*coefficient_names[i].member *= std::exp(nudge);
    slopes[i] = residuals(contests, nudged);
    for (std::size_t j = 0; j < errors.size(); ++j) slopes[i][j] = (slopes[i][j] - errors[j]) / nudge;
  });
  std::vector<Column> normal(count, Column(count));
  Column wanted(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j <= i; ++j) normal[i][j] = normal[j][i] = dot(slopes[i], slopes[j]);
    normal[i][i] += damping;
    wanted[i] = -dot(slopes[i], errors);
  }
  // Gauss-Seidel converges, as the damped matrix is positive definite.
  Column step(count);
  for (std::size_t i = 0; i < 2000 * count; ++i) {
    const std::size_t row = i % count;
    step[row] += (wanted[row] - dot(normal[row], step)) / normal[row][row];
  }
  for (std::size_t i = 0; i < count; ++i)
    model.*coefficient_names[i].member *= std::exp(0.5 * std::clamp(step[i], -1.0, 1.0));
  return model;
}

support::Json regret_json(const Regret& regret) {
  return {{"shapes", regret.shapes}, {"mean", regret.mean}, {"worst", regret.worst}};
}

}  // namespace

runtime::Device timed_device(const FitTimings& timings) {
  runtime::Device device = gemm::imagined_device(h100_arch, timings.machine.sms);
  device.name = timings.machine.gpu;
  device.l2_bytes = timings.l2_bytes;
  return device;
}

FitResult fit_model(FitTimings timings) {
  std::vector<Contest> seen;
  std::vector<Contest> held_out;
  for (Contest& contest : contests_of(timings)) {
    ((seen.size() + held_out.size()) % held_out_stride == 0 ? held_out : seen).push_back(std::move(contest));
  }
  if (seen.size() + held_out.size() < least_fit_shapes) {
    throw BadInput(fmt::format("A fit needs timings of at least {} shapes, but has {}; time for more --seconds.",
                               least_fit_shapes, seen.size() + held_out.size()));
  }
  Coefficients model;
  for (int step = 0; step < 12; ++step) {
    for (Contest& contest : seen) weigh(contest, model);
    model = improved(seen, model);
  }
  return {.timings = std::move(timings),
          .coefficients = model,
          .before = regret_of(held_out, {}),
          .fitted = regret_of(seen, model),
          .held_out = regret_of(held_out, model)};
}

support::Json to_result(const FitResult& fit) {
  support::Json json =
      output::make_result("fit", fit.measured ? output::Source::gpu : output::Source::recording, fit.timings.machine);
  for (const auto& [name, member] : coefficient_names) json["coefficients"][name] = fit.coefficients.*member;
  json["regret"] = {{"before", regret_json(fit.before)},
                    {"fitted", regret_json(fit.fitted)},
                    {"held_out", regret_json(fit.held_out)}};
  json["file"] = fit.file ? support::Json(fit.file->string()) : support::Json();
  json.update(timings_json(fit.timings));
  return json;
}

std::string fit_text(const FitResult& fit) {
  output::Table coefficients({{"coefficient"}, {"built in", output::Align::right}, {"fitted", output::Align::right}});
  for (const auto& [name, member] : coefficient_names) {
    coefficients.add(
        {name, fmt::format("{:.3g}", Coefficients{}.*member), fmt::format("{:.3g}", fit.coefficients.*member)});
  }
  output::Table regrets({{"time lost by the first choice"},
                         {"shapes", output::Align::right},
                         {"mean", output::Align::right},
                         {"worst", output::Align::right}});
  for (const auto& [label, regret] : {std::pair{"built in, on held-out shapes", fit.before},
                                      {"fitted, on held-out shapes", fit.held_out},
                                      {"fitted, on its own shapes", fit.fitted}}) {
    regrets.add({label, std::to_string(regret.shapes), fmt::format("{:.1f}%", 100 * regret.mean),
                 fmt::format("{:.1f}%", 100 * regret.worst)});
  }
  std::string text = fmt::format("From {} timings on {}.\n\n{}\n{}\n", fit.measured ? "fresh" : "saved",
                                 fit.timings.machine.gpu, coefficients.text(), regrets.text());
  for (const std::string& failure : fit.timings.failures) text += fmt::format("Failed: {}\n", failure);
  return text + (fit.file ? fmt::format("Dispatch on that kind of GPU now uses {}\n", fit.file->string())
                          : "Nothing was stored, so dispatch is as it was.\n");
}

}  // namespace lw::microbench
