#include <lanewise/render/headlines.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/formats/json_text.hpp>

namespace lw::render {
namespace {

using formats::Json;
using Lines = std::vector<std::string>;
using Test = std::function<bool(const Json& probe)>;

std::string label(const Json& probe) { return probe.at("label"); }
double rate(const Json& probe) { return probe.at("metrics").at("rate").at("median"); }
Json parameter(const Json& probe, const char* name) { return probe.at("parameters").value(name, Json()); }

/// The fastest probe of `group` that passes `test`, or null.
const Json* fastest(const Json& probes, std::string_view group, const Test& test) {
  const Json* best = nullptr;
  for (const Json& probe : probes) {
    const bool has_rate = probe.at("status") != "failed" && probe.at("metrics").contains("rate");
    if (probe.at("group") == group && has_rate && test(probe) && (best == nullptr || rate(probe) > rate(*best)))
      best = &probe;
  }
  return best;
}

Test with(const Json& wanted) {
  return [wanted](const Json& probe) {
    return std::ranges::all_of(wanted.items(),
                               [&](const auto& item) { return parameter(probe, item.key().c_str()) == item.value(); });
  };
}

std::string times(double ratio) { return fmt::format("{:.{}f}×", ratio, ratio < 10 ? 1 : 0); }

/// One line for each type that has an emulated form, beside the native form that would replace it.
void add_emulations(const Json& probes, Lines& lines) {
  const Json stand_ins = {{"s4", "s8"}, {"e4m3", "f16"}};
  std::set<std::string> told;
  for (const Json& probe : probes) {
    if (probe.at("group") != "mma" || probe.at("implementation") != "emulated" || parameter(probe, "sparse") == true)
      continue;
    const std::string type = parameter(probe, "type");
    const auto same_type = [accumulator = parameter(probe, "accumulator")](const std::string& wanted,
                                                                           const char* implementation) {
      return [=](const Json& other) {
        return with({{"type", wanted}, {"accumulator", accumulator}, {"sparse", false}})(other) &&
               other.at("implementation") == implementation;
      };
    };
    const Json* emulated = fastest(probes, "mma", same_type(type, "emulated"));
    const Json* native = fastest(probes, "mma", same_type(stand_ins.value(type, type), "native"));
    if (emulated == nullptr || native == nullptr || !told.insert(type).second) continue;
    const double ratio = rate(*native) / rate(*emulated);
    lines.push_back(fmt::format("{} is emulated here, {} {}.", label(*emulated),
                                ratio < 1.05 ? "and no slower than" : times(ratio) + " slower than", label(*native)));
  }
}

Lines bench_headlines(const Json& result) {
  const Json& probes = result.at("probes");
  Lines lines;
  const auto pair = [&](std::string_view first_group, const Json& first, std::string_view second_group,
                        const Json& second, const std::function<std::string(const Json&, const Json&)>& say) {
    const Json* x = fastest(probes, first_group, with(first));
    const Json* y = fastest(probes, second_group, with(second));
    if (x != nullptr && y != nullptr) lines.push_back(say(*x, *y));
  };
  const Json dense = {{"type", "bf16"}, {"sparse", false}};
  pair("wgmma", dense, "mma", dense, [](const Json& wgmma, const Json& mma) {
    return fmt::format(
        "For bf16, wgmma does {:.0f} multiply-adds a clock on each SM; mma.sync reaches {:.0f}% of that.", rate(wgmma),
        100 * rate(mma) / rate(wgmma));
  });
  add_emulations(probes, lines);
  pair("mma", {{"type", "bf16"}, {"sparse", true}}, "mma", dense, [](const Json& sparse, const Json& mma) {
    return fmt::format("2:4 sparsity makes bf16 mma.sync {} as fast.", times(rate(sparse) / rate(mma)));
  });
  pair("gpu", {{"type", "bf16"}, {"sparse", false}, {"data", "random"}}, "gpu",
       {{"type", "bf16"}, {"sparse", false}, {"data", "zeros"}}, [](const Json& random, const Json& zeros) {
         return fmt::format("The whole GPU does {:.0f} bf16 TFLOP/s on random data, and {:.0f} on zeros.", rate(random),
                            rate(zeros));
       });
  pair("shared", {{"instruction", "ldmatrix"}, {"ways", 1}}, "shared", {{"instruction", "ldmatrix"}, {"ways", 8}},
       [](const Json& free, const Json& conflicted) {
         return fmt::format("ldmatrix moves {:.0f} bytes a clock on each SM, and {:.0f} under an 8-way bank conflict.",
                            rate(free), rate(conflicted));
       });
  // A multicast counts each byte once for every SM that gets it, which DRAM does not.
  pair("copy", {{"method", "tma"}, {"source", "dram"}, {"multicast", 1}}, "copy", {{"method", "memcpy"}},
       [](const Json& tma, const Json& copy) {
         return fmt::format("TMA reads DRAM at {:.0f} GB/s, {:.0f}% of a device copy's rate.", rate(tma),
                            100 * rate(tma) / rate(copy));
       });
  for (const char* status : {"failed", "refused", "unproved"}) {
    const auto count = std::ranges::count_if(probes, [&](const Json& probe) { return probe.at("status") == status; });
    if (count != 0) lines.push_back(fmt::format("{} of {} probes are {}.", count, probes.size(), status));
  }
  return lines;
}

Lines validate_headlines(const Json& result) {
  const int failed = result.at("failed");
  const int skipped = result.at("skipped");
  std::uint64_t elements = 0;
  for (const Json& check : result.at("checks")) elements += formats::integer_of<std::uint64_t>(check.at("elements"));
  const char* const against = result.at("source") == "recording" ? "The recording" : "The hardware";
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
    if (!gemm.at("ratio").is_number()) continue;
    ratios.push_back(gemm.at("ratio"));
    if (result.at("results").size() > most_told_singly) continue;
    lines.push_back(fmt::format("{} does {:.0f} TFLOP/s, {:.2f} of cuBLASLt's rate.", name,
                                gemm.at("tflops").get<double>(), ratios.back()));
  }
  if (result.at("results").size() <= most_told_singly || ratios.empty()) return lines;
  double logs = 0;
  for (const double ratio : ratios) logs += std::log(ratio);
  lines.push_back(fmt::format(
      "Over {} problems the GEMM runs at {:.2f} of cuBLASLt's rate (geometric mean), from {:.2f} to {:.2f}.",
      ratios.size(), std::exp(logs / static_cast<double>(ratios.size())), std::ranges::min(ratios),
      std::ranges::max(ratios)));
  return lines;
}

}  // namespace

std::vector<std::string> headlines(const Json& result) {
  if (result.at("command") == "validate") return validate_headlines(result);
  if (result.at("command") == "bench") return bench_headlines(result);
  return result.at("command") == "gemm" ? gemm_headlines(result) : Lines();
}

}  // namespace lw::render
