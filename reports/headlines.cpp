#include <lanewise/reports/headlines.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include <lanewise/microbench/gemm/result.hpp>
#include <lanewise/microbench/result.hpp>
#include <lanewise/reports/measurements.hpp>
#include <lanewise/support/json.hpp>
#include <lanewise/validators/result/validation.hpp>

namespace lw::reports {
namespace {

using microbench::fastest;
using microbench::ProbeResult;
using support::Json;
using Lines = std::vector<std::string>;

std::string times(double ratio) { return fmt::format("{:.{}f}×", ratio, ratio < 10 ? 1 : 0); }

std::string emulation_line(const microbench::Emulation& pair) {
  const double ratio = pair.native->rate() / pair.emulated->rate();
  return fmt::format("{} is emulated here, {} {}.", pair.emulated->label,
                     ratio < 1.05 ? "and no slower than" : times(ratio) + " slower than", pair.native->label);
}

Lines bench_headlines(const microbench::BenchResult& result) {
  Lines lines;
  const auto pair = [&](std::string_view first_group, const microbench::Parameters& first,
                        std::string_view second_group, const microbench::Parameters& second,
                        const std::function<std::string(const ProbeResult&, const ProbeResult&)>& say) {
    const ProbeResult* x = fastest(result, first_group, first);
    const ProbeResult* y = fastest(result, second_group, second);
    if (x != nullptr && y != nullptr) lines.push_back(say(*x, *y));
  };
  const microbench::Parameters dense = {{"type", "bf16"}, {"sparse", false}};
  pair("wgmma", dense, "mma", dense, [](const ProbeResult& wgmma, const ProbeResult& mma) {
    return fmt::format(
        "For bf16, wgmma does {:.0f} multiply-adds a clock on each SM; mma.sync reaches {:.0f}% of that.", wgmma.rate(),
        100 * mma.rate() / wgmma.rate());
  });
  for (const microbench::Emulation& emulation : microbench::emulations(result))
    lines.push_back(emulation_line(emulation));
  pair("mma", {{"type", "bf16"}, {"sparse", true}}, "mma", dense,
       [](const ProbeResult& sparse, const ProbeResult& mma) {
         return fmt::format("2:4 sparsity makes bf16 mma.sync {} as fast.", times(sparse.rate() / mma.rate()));
       });
  pair("gpu", {{"type", "bf16"}, {"sparse", false}, {"data", "random"}}, "gpu",
       {{"type", "bf16"}, {"sparse", false}, {"data", "zeros"}},
       [](const ProbeResult& random, const ProbeResult& zeros) {
         return fmt::format("The whole GPU does {:.0f} bf16 TFLOP/s on random data, and {:.0f} on zeros.",
                            random.rate(), zeros.rate());
       });
  pair("shared", {{"instruction", "ldmatrix"}, {"ways", 1}}, "shared", {{"instruction", "ldmatrix"}, {"ways", 8}},
       [](const ProbeResult& free, const ProbeResult& conflicted) {
         return fmt::format("ldmatrix moves {:.0f} bytes a clock on each SM, and {:.0f} under an 8-way bank conflict.",
                            free.rate(), conflicted.rate());
       });
  // A multicast counts each byte once for every SM that gets it, which DRAM does not.
  pair("copy", {{"method", "tma"}, {"source", "dram"}, {"multicast", 1}}, "copy", {{"method", "memcpy"}},
       [](const ProbeResult& tma, const ProbeResult& copy) {
         return fmt::format("TMA reads DRAM at {:.0f} GB/s, {:.0f}% of a device copy's rate.", tma.rate(),
                            100 * tma.rate() / copy.rate());
       });
  using enum microbench::ProbeStatus;
  for (const microbench::ProbeStatus status : {failed, refused, skipped, unproved}) {
    const int count = result.count(status);
    if (count != 0) lines.push_back(fmt::format("{} of {} probes are {}.", count, result.probes.size(), name(status)));
  }
  return lines;
}

const char* witness(const Json& source) {
  if (source == name(output::Source::gpu)) return "The hardware";
  return source == name(output::Source::recording) ? "The recording" : "A GPU played by the host";
}

/// Whether a validation was interrupted, or is a soak that left some tensor cores out.
bool is_unfinished(const Json& result) {
  return result.value("interrupted", false) || std::ranges::any_of(result.at("checks"), [](const Json& check) {
           return check.at("kind") == validators::check_kind::soak &&
                  check.at("status") == name(validators::Status::skipped);
         });
}

Lines validate_headlines(const Json& result) {
  const int failed = result.at("failed");
  const int skipped = result.at("skipped");
  std::uint64_t elements = 0;
  for (const Json& check : result.at("checks")) elements += support::integer_of<std::uint64_t>(check.at("elements"));
  const char* const against = witness(result.at("source"));
  std::string line =
      failed == 0
          ? fmt::format("{} agrees with the model, bit for bit, in {} checks of {} elements.", against,
                        support::integer_of<int>(result.at("passed")), fmt::group_digits(elements))
          : fmt::format("{} disagrees with the model in {} of {} checks.", against, failed, result.at("checks").size());
  if (failed == 0 && result.at("passed") == 0) line = "No check ran.";
  if (failed == 0 && is_unfinished(result)) {
    line = fmt::format(
        "{} after {} checks had passed, so there is no verdict.",
        result.value("interrupted", false) ? "The run was interrupted" : "The soak missed some tensor cores,",
        support::integer_of<int>(result.at("passed")));
  }
  if (skipped != 0) line += fmt::format(" {} checks were skipped.", skipped);
  const auto unknown =
      std::ranges::count_if(result.at("checks"), [](const Json& check) { return check.value("unknown", false); });
  if (unknown != 0) line += fmt::format(" {} of those met arithmetic that lanewise does not know.", unknown);
  return {line};
}

using microbench::GemmResult;

std::string gemm_name(const GemmResult& gemm) {
  return fmt::format("The {} GEMM at {}×{}×{} {}", gemm.pipeline, gemm.m, gemm.n, gemm.k, gemm.dtype);
}

std::string range_text(const std::vector<double>& ratios) {
  if (ratios.size() == 1) return fmt::format("{:.2f} times cuBLASLt's speed", ratios.front());
  return fmt::format("{:.2f} times cuBLASLt's speed over {} problems (geometric mean), from {:.2f} to {:.2f}",
                     microbench::geometric_mean(ratios), ratios.size(), std::ranges::min(ratios),
                     std::ranges::max(ratios));
}

/// Timed rows of one suite, all aligned or all not.
Lines group_headlines(const std::string& suite, const std::vector<const GemmResult*>& gemms) {
  constexpr std::size_t most_told_singly = 3;
  const auto same_problem = [&](const GemmResult* gemm) { return gemm->problem == gemms.front()->problem; };
  Lines lines;
  std::vector<double> ratios;
  std::vector<double> to_padded;
  std::vector<double> to_pad_copy;
  for (const GemmResult* gemm : gemms) {
    ratios.push_back(gemm->burst.ratio.value_or(0));
    const double tflops = gemm->burst.tflops.value_or(0);
    if (gemm->cublas_padded_tflops) to_padded.push_back(tflops / *gemm->cublas_padded_tflops);
    if (gemm->pad_copy_ratio) to_pad_copy.push_back(*gemm->pad_copy_ratio);
    lines.push_back(fmt::format("{} does {:.0f} TFLOP/s, {}.", gemm_name(*gemm), tflops, range_text({ratios.back()})));
  }
  if (!suite.empty()) {
    lines = {fmt::format("GEMM suite {}: {}.", suite, range_text(ratios))};
  } else if (gemms.size() > most_told_singly && !std::ranges::all_of(gemms, same_problem)) {
    lines = {fmt::format("The GEMM runs at {}.", range_text(ratios))};
  }
  if (!to_padded.empty()) {
    lines.back() +=
        fmt::format(" cuBLASLt is slow on unaligned rows: against its speed on padded ones, the ratio is {:.2f}.",
                    microbench::geometric_mean(to_padded));
  }
  if (!to_pad_copy.empty()) {
    lines.back() += fmt::format(" Against padding, multiplying and copying back, it is {:.2f}.",
                                microbench::geometric_mean(to_pad_copy));
  }
  return lines;
}

/// No mean spans suites or their groups, or mixes in unaligned problems, whose ratios would lift it.
Lines gemm_headlines(const microbench::GemmReport& report) {
  using Key = std::pair<std::string, bool>;
  Lines lines;
  std::vector<Key> order;
  std::map<Key, std::vector<const GemmResult*>> groups;
  for (const GemmResult& gemm : report.results) {
    if (!gemm.verified) lines.push_back(gemm_name(gemm) + " gave wrong results.");
    if (!gemm.verified || !gemm.burst.ratio || !gemm.burst.tflops || gemm.step) continue;
    const Key key{microbench::suite_label(gemm.suite.value_or(""), gemm.group), gemm.is_unaligned()};
    if (!groups.contains(key)) order.push_back(key);
    groups[key].push_back(&gemm);
  }
  for (const Key& key : order) std::ranges::copy(group_headlines(key.first, groups.at(key)), std::back_inserter(lines));
  return lines;
}

}  // namespace

void Tally::add(const Json& result) {
  const std::optional<Measuring> command = measuring_of(result);
  const auto count = [&](Standing standing) {
    ++(standing == Standing::good ? passed : standing == Standing::bad ? failed : skipped);
  };
  if (!command) return;
  const std::vector<Subject> subjects = subjects_of(result, "the result");
  // A validation's subjects go on after its checks, with the rows of its numerics.
  const std::size_t judged = command == Measuring::validate ? result.at("checks").size() : subjects.size();
  for (const Subject& subject : std::span(subjects).first(judged)) count(subject.standing);
  if (command != Measuring::validate) return;
  validated = validated || result.at("passed") != 0;
  unfinished = unfinished || is_unfinished(result);
}

const char* Tally::verdict() const {
  if (failed > 0) return "failed";
  if (unfinished) return "incomplete";
  return validated ? "passed" : "not validated";
}

std::vector<std::string> headlines(const Json& result) {
  const std::optional<Measuring> command = measuring_of(result);
  if (command == Measuring::validate) return validate_headlines(result);
  if (command == Measuring::bench) return bench_headlines(microbench::read_bench_result(result));
  return command == Measuring::gemm ? gemm_headlines(microbench::read_gemm_report(result)) : Lines();
}

}  // namespace lw::reports
