#include <lanewise/render/tiles.hpp>

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include <lanewise/render/json_cells.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {
namespace {

using detail::cell;
using formats::Json;

std::string kibibytes(const Json& bytes) { return fmt::format("{:.4g} KiB", bytes.get<double>() / 1024); }

std::string registers_line(const Json& kernel) {
  std::string line = fmt::format("at least {} and at most {} a thread", cell(kernel.at("least_registers")),
                                 cell(kernel.at("most_registers")));
  if (kernel.at("registers").is_null()) return line;
  return line + fmt::format("; ptxas launches it with {} and spills {} bytes", cell(kernel.at("registers")),
                            cell(kernel.at("spill_bytes")));
}

std::string costs(const Json& kernel) {
  const Json& occupancy = kernel.at("occupancy");
  const int blocks = occupancy.at("blocks_per_sm");
  const bool on_cores = !kernel.at("thread").is_null();
  std::string text;
  const auto line = [&](const char* label, const std::string& value) {
    text += fmt::format("  {:<15}{}\n", label, value);
  };
  line("kernel", cell(kernel.at("name")));
  line("settings", cell(kernel.at("flags")));
  line("threads", cell(kernel.at("threads")));
  line("registers", registers_line(kernel));
  line("shared memory",
       fmt::format("{} of {}", kibibytes(kernel.at("shared_bytes")), kibibytes(kernel.at("most_shared_bytes"))));
  line("reuse", fmt::format("{:.3g} multiply-adds for each element read from shared memory{}, {:.3g} from global",
                            kernel.at("shared_reuse").get<double>(), on_cores ? " (an 8x8 thread tile has 4)" : "",
                            kernel.at("global_reuse").get<double>()));
  line("occupancy", fmt::format("{} block{} an SM, {} of {} warps, limited by {}{}", blocks, blocks == 1 ? "" : "s",
                                cell(occupancy.at("warps_per_sm")), cell(occupancy.at("most_warps_per_sm")),
                                cell(occupancy.at("limited_by")),
                                kernel.at("registers").is_null() ? " (estimated; --compile counts registers)" : ""));
  const char* label = "atoms";
  for (const Json& atom : kernel.at("atoms")) line(std::exchange(label, ""), cell(atom));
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
    table.add({cell(suggestion.at("flags")), cell(kernel.at("threads")), kibibytes(kernel.at("shared_bytes")),
               fmt::format("{:.3g}", kernel.at("shared_reuse").get<double>()),
               cell(kernel.at("occupancy").at("blocks_per_sm"))});
  }
  return table.text();
}

}  // namespace

std::string tiles_text(const Json& result, bool colour) {
  const bool legal = result.at("legal");
  std::string text = fmt::format("{} for {} {} on {}, by the rules.\n",
                                 paint(legal ? "Legal" : "Not legal", legal ? Tone::good : Tone::bad, colour),
                                 cell(result.at("dtype")), cell(result.at("layout")), cell(result.at("arch")));
  for (const Json& violation : result.at("violations")) text += cell(violation.at("message")) + "\n";
  const bool chosen = result.contains("problem");
  if (chosen) {
    text += fmt::format("The cost model chooses it for {} on {} SMs.\n", cell(result.at("problem")),
                        cell(result.at("sm_count")));
  }
  if (legal) text += "\n" + costs(result.at("kernel"));
  if (result.at("suggestions").empty()) return text;
  return text +
         (chosen  ? "\nThe runners-up:\n"
          : legal ? "\nOther usual blocks:\n"
                  : "\nThe nearest legal choices:\n") +
         choices_table(result.at("suggestions"));
}

}  // namespace lw::render
