#include <lanewise/render/tiles.hpp>

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include <lanewise/render/table.hpp>

namespace lw::render {
namespace {

using formats::Json;

std::string word(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }
std::string kibibytes(const Json& bytes) { return fmt::format("{:.4g} KiB", bytes.get<double>() / 1024); }

std::string registers_line(const Json& kernel) {
  std::string line = fmt::format("at least {} and at most {} a thread", word(kernel.at("least_registers")),
                                 word(kernel.at("most_registers")));
  if (kernel.at("registers").is_null()) return line;
  return line + fmt::format("; ptxas launches it with {} and spills {} bytes", word(kernel.at("registers")),
                            word(kernel.at("spill_bytes")));
}

std::string costs(const Json& kernel) {
  const Json& occupancy = kernel.at("occupancy");
  const int blocks = occupancy.at("blocks_per_sm");
  const bool on_cores = !kernel.at("thread").is_null();
  std::string text;
  const auto line = [&](const char* label, const std::string& value) {
    text += fmt::format("  {:<15}{}\n", label, value);
  };
  line("kernel", word(kernel.at("name")));
  line("settings", word(kernel.at("flags")));
  line("threads", word(kernel.at("threads")));
  line("registers", registers_line(kernel));
  line("shared memory",
       fmt::format("{} of {}", kibibytes(kernel.at("shared_bytes")), kibibytes(kernel.at("most_shared_bytes"))));
  line("reuse", fmt::format("{:.3g} multiply-adds for each element read from shared memory{}, {:.3g} from global",
                            kernel.at("shared_reuse").get<double>(), on_cores ? " (an 8x8 thread tile has 4)" : "",
                            kernel.at("global_reuse").get<double>()));
  line("occupancy", fmt::format("{} block{} an SM, {} of {} warps, limited by {}{}", blocks, blocks == 1 ? "" : "s",
                                word(occupancy.at("warps_per_sm")), word(occupancy.at("most_warps_per_sm")),
                                word(occupancy.at("limited_by")),
                                kernel.at("registers").is_null() ? " (estimated; --compile counts registers)" : ""));
  const char* label = "atoms";
  for (const Json& atom : kernel.at("atoms")) line(std::exchange(label, ""), word(atom));
  return text;
}

std::string choices_table(const Json& suggestions) {
  Table table({{"choice"},
               {"threads", Align::right},
               {"shared", Align::right},
               {"reuse", Align::right},
               {"blocks/SM", Align::right}});
  for (const Json& suggestion : suggestions) {
    const Json& kernel = suggestion.at("kernel");
    table.add({word(suggestion.at("flags")), word(kernel.at("threads")), kibibytes(kernel.at("shared_bytes")),
               fmt::format("{:.3g}", kernel.at("shared_reuse").get<double>()),
               word(kernel.at("occupancy").at("blocks_per_sm"))});
  }
  return table.text();
}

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
               {"TFLOP/s", Align::right},
               {""}});
  std::string failures;
  int place = 0;
  for (const Json& trial : tuning.at("trials")) {
    if (!trial.at("failure").is_null()) {
      failures +=
          paint(fmt::format("{}: {}", word(trial.at("kernel")), word(trial.at("failure"))), Tone::bad, colour) + "\n";
      continue;
    }
    const double tflops = trial.at("tflops");
    table.add({std::to_string(++place), word(trial.at("kernel")) + (trial.at("untuned") == true ? " *" : ""),
               trial.at("splits").is_null() ? "" : word(trial.at("splits")),
               fmt::format("{:.1f}", trial.at("seconds").get<double>() * 1e6), fmt::format("{:.1f}", tflops),
               bar(tflops / tuning.at("trials").front().at("tflops").get<double>())});
  }
  return table.text() + failures;
}

}  // namespace

std::string tiles_text(const Json& result, bool colour) {
  const bool legal = result.at("legal");
  std::string text = fmt::format("{} for {} {} on {}, by the rules.\n",
                                 paint(legal ? "Legal" : "Not legal", legal ? Tone::good : Tone::bad, colour),
                                 word(result.at("dtype")), word(result.at("layout")), word(result.at("arch")));
  for (const Json& violation : result.at("violations")) text += word(violation.at("message")) + "\n";
  const bool chosen = result.contains("problem");
  if (chosen) {
    text += fmt::format("The cost model chooses it for {} on {} SMs.\n", word(result.at("problem")),
                        word(result.at("sm_count")));
  }
  if (legal) text += "\n" + costs(result.at("kernel"));
  if (result.at("suggestions").empty()) return text;
  return text +
         (chosen  ? "\nThe runners-up:\n"
          : legal ? "\nOther usual blocks:\n"
                  : "\nThe nearest legal choices:\n") +
         choices_table(result.at("suggestions"));
}

std::string tune_text(const Json& result, bool colour) {
  std::string text =
      fmt::format("Tuned on the GPU: {}. A * marks the untuned choice.\n", word(result.at("machine").at("gpu")));
  for (const Json& tuning : result.at("tunings")) {
    text += fmt::format("\n{}\n{}", paint(word(tuning.at("problem")), Tone::strong, colour), ranking(tuning, colour));
    if (tuning.at("resumed") != 0)
      text += fmt::format("{} of these come from an earlier run.\n", word(tuning.at("resumed")));
    if (tuning.at("winner").is_null()) continue;
    text +=
        fmt::format("The winner, after the leaders were timed again side by side:\n  {}\n", word(tuning.at("winner")));
    text += tuning.at("file").is_null() ? "It was not stored, because the cache is off.\n"
                                        : fmt::format("Dispatch will use it from {}\n", word(tuning.at("file")));
  }
  return text;
}

}  // namespace lw::render
