#include <lanewise/render/headlines.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include <lanewise/formats/json_text.hpp>
#include <lanewise/formats/measurements.hpp>
#include <lanewise/formats/probe_status.hpp>
#include <lanewise/formats/saved_gemms.hpp>
#include <lanewise/formats/saved_probes.hpp>

namespace lw::render {
namespace {

using formats::fastest;
using formats::Json;
using formats::rate_of;
using Lines = std::vector<std::string>;

std::string label(const Json& probe) { return probe.at("label"); }

std::string times(double ratio) { return fmt::format("{:.{}f}×", ratio, ratio < 10 ? 1 : 0); }

std::string emulation_line(const formats::Emulation& pair) {
  const double ratio = rate_of(*pair.native) / rate_of(*pair.emulated);
  return fmt::format("{} is emulated here, {} {}.", label(*pair.emulated),
                     ratio < 1.05 ? "and no slower than" : times(ratio) + " slower than", label(*pair.native));
}

Lines bench_headlines(const Json& result) {
  const Json& probes = result.at("probes");
  Lines lines;
  const auto pair = [&](std::string_view first_group, const Json& first, std::string_view second_group,
                        const Json& second, const std::function<std::string(const Json&, const Json&)>& say) {
    const Json* x = fastest(probes, first_group, first);
    const Json* y = fastest(probes, second_group, second);
    if (x != nullptr && y != nullptr) lines.push_back(say(*x, *y));
  };
  const Json dense = {{"type", "bf16"}, {"sparse", false}};
  pair("wgmma", dense, "mma", dense, [](const Json& wgmma, const Json& mma) {
    return fmt::format(
        "For bf16, wgmma does {:.0f} multiply-adds a clock on each SM; mma.sync reaches {:.0f}% of that.",
        rate_of(wgmma), 100 * rate_of(mma) / rate_of(wgmma));
  });
  for (const formats::Emulation& emulation : formats::emulations(probes)) lines.push_back(emulation_line(emulation));
  pair("mma", {{"type", "bf16"}, {"sparse", true}}, "mma", dense, [](const Json& sparse, const Json& mma) {
    return fmt::format("2:4 sparsity makes bf16 mma.sync {} as fast.", times(rate_of(sparse) / rate_of(mma)));
  });
  pair("gpu", {{"type", "bf16"}, {"sparse", false}, {"data", "random"}}, "gpu",
       {{"type", "bf16"}, {"sparse", false}, {"data", "zeros"}}, [](const Json& random, const Json& zeros) {
         return fmt::format("The whole GPU does {:.0f} bf16 TFLOP/s on random data, and {:.0f} on zeros.",
                            rate_of(random), rate_of(zeros));
       });
  pair("shared", {{"instruction", "ldmatrix"}, {"ways", 1}}, "shared", {{"instruction", "ldmatrix"}, {"ways", 8}},
       [](const Json& free, const Json& conflicted) {
         return fmt::format("ldmatrix moves {:.0f} bytes a clock on each SM, and {:.0f} under an 8-way bank conflict.",
                            rate_of(free), rate_of(conflicted));
       });
  // A multicast counts each byte once for every SM that gets it, which DRAM does not.
  pair("copy", {{"method", "tma"}, {"source", "dram"}, {"multicast", 1}}, "copy", {{"method", "memcpy"}},
       [](const Json& tma, const Json& copy) {
         return fmt::format("TMA reads DRAM at {:.0f} GB/s, {:.0f}% of a device copy's rate.", rate_of(tma),
                            100 * rate_of(tma) / rate_of(copy));
       });
  using enum formats::ProbeStatus;
  for (const formats::ProbeStatus status : {failed, refused, unproved}) {
    const auto count = std::ranges::count(probes, status, formats::status_of);
    if (count != 0) lines.push_back(fmt::format("{} of {} probes are {}.", count, probes.size(), name(status)));
  }
  return lines;
}

const char* witness(const Json& source) {
  if (source == name(formats::Source::gpu)) return "The hardware";
  return source == name(formats::Source::recording) ? "The recording" : "A GPU played by the host";
}

Lines validate_headlines(const Json& result) {
  const int failed = result.at("failed");
  const int skipped = result.at("skipped");
  std::uint64_t elements = 0;
  for (const Json& check : result.at("checks")) elements += formats::integer_of<std::uint64_t>(check.at("elements"));
  const char* const against = witness(result.at("source"));
  std::string line =
      failed == 0
          ? fmt::format("{} agrees with the model, bit for bit, in {} checks of {} elements.", against,
                        formats::integer_of<int>(result.at("passed")), fmt::group_digits(elements))
          : fmt::format("{} disagrees with the model in {} of {} checks.", against, failed, result.at("checks").size());
  if (failed == 0 && result.at("passed") == 0) line = "No check ran.";
  if (skipped != 0) line += fmt::format(" {} checks were skipped.", skipped);
  return {line};
}

Lines gemm_headlines(const Json& result) {
  constexpr std::size_t most_told_singly = 3;
  Lines lines;
  std::vector<double> ratios;
  for (const Json& gemm : result.at("results")) {
    const std::string name =
        fmt::format("The {} GEMM at {}×{}×{} {}", gemm.at("pipeline").get<std::string>(), gemm.at("m").dump(),
                    gemm.at("n").dump(), gemm.at("k").dump(), gemm.at("dtype").get<std::string>());
    if (gemm.at("verified") != true) lines.push_back(name + " gave wrong results.");
    if (!gemm.at("ratio").is_number() || formats::is_step(gemm)) continue;
    ratios.push_back(gemm.at("ratio"));
    if (result.at("results").size() > most_told_singly) continue;
    lines.push_back(fmt::format("{} does {:.0f} TFLOP/s, {:.2f} of cuBLASLt's rate.", name,
                                gemm.at("tflops").get<double>(), ratios.back()));
  }
  if (result.at("results").size() <= most_told_singly || ratios.empty()) return lines;
  lines.push_back(fmt::format(
      "Over {} problems the GEMM runs at {:.2f} of cuBLASLt's rate (geometric mean), from {:.2f} to {:.2f}.",
      ratios.size(), formats::geometric_mean(ratios), std::ranges::min(ratios), std::ranges::max(ratios)));
  return lines;
}

}  // namespace

std::vector<std::string> headlines(const Json& result) {
  const std::optional<formats::Measuring> command = formats::measuring_of(result);
  if (command == formats::Measuring::validate) return validate_headlines(result);
  if (command == formats::Measuring::bench) return bench_headlines(result);
  return command == formats::Measuring::gemm ? gemm_headlines(result) : Lines();
}

}  // namespace lw::render
