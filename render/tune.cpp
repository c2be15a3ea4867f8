#include <lanewise/render/tune.hpp>

#include <fmt/core.h>
#include <cmath>

#include <lanewise/formats/units.hpp>
#include <lanewise/render/json_cells.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {
namespace {

using detail::cell;
using formats::Json;

std::string bar(double share) {
  constexpr int width = 20;
  std::string text;
  for (long i = 0; i < std::lround(share * width); ++i) text += "█";
  return text;
}

std::string ranking(const Json& tuning, bool colour) {
  Table table({{"#", Align::right},
               {"kernel"},
               {"splits", Align::right},
               {"µs", Align::right},
               {formats::unit::tflops, Align::right},
               {""}});
  std::string failures;
  int place = 0;
  for (const Json& trial : tuning.at("trials")) {
    if (!trial.at("failure").is_null()) {
      failures +=
          paint(fmt::format("{}: {}", cell(trial.at("kernel")), cell(trial.at("failure"))), Tone::bad, colour) + "\n";
      continue;
    }
    const double tflops = trial.at("tflops");
    table.add({std::to_string(++place), cell(trial.at("kernel")) + (trial.at("untuned") == true ? " *" : ""),
               trial.at("splits").is_null() ? "" : cell(trial.at("splits")),
               fmt::format("{:.1f}", trial.at("seconds").get<double>() * 1e6), fmt::format("{:.1f}", tflops),
               bar(tflops / tuning.at("trials").front().at("tflops").get<double>())});
  }
  return table.text() + failures;
}

}  // namespace

std::string tune_text(const Json& result, bool colour) {
  std::string text =
      fmt::format("Tuned on the GPU: {}. A * marks the untuned choice.\n", cell(result.at("machine").at("gpu")));
  for (const Json& tuning : result.at("tunings")) {
    text += fmt::format("\n{}\n{}", paint(cell(tuning.at("problem")), Tone::strong, colour), ranking(tuning, colour));
    if (tuning.at("resumed") != 0)
      text += fmt::format("{} of these come from an earlier run.\n", cell(tuning.at("resumed")));
    if (tuning.at("winner").is_null()) continue;
    text +=
        fmt::format("The winner, after the leaders were timed again side by side:\n  {}\n", cell(tuning.at("winner")));
    text += tuning.at("file").is_null() ? "It was not stored, because the cache is off.\n"
                                        : fmt::format("Dispatch will use it from {}\n", cell(tuning.at("file")));
  }
  return text;
}

}  // namespace lw::render
