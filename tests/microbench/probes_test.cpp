#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include <lanewise/microbench/probe.hpp>
#include <lanewise/microbench/result.hpp>
#include <lanewise/microbench/text.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/architectures.hpp>
#include <lanewise/validators/result/recording.hpp>

#include "helpers/fields.hpp"

namespace lw::microbench {
namespace {

constexpr Arch hopper{90};

std::vector<runtime::Instruction> sass_of(const std::vector<std::string>& lines) {
  std::string listing = ".text.kernel:\n";
  int address = 0;
  for (const std::string& line : lines) {
    listing += line.ends_with(':') ? line + '\n' : "/*" + std::to_string(address += 10) + "*/ " + line + " ;\n";
  }
  return runtime::parse_sass(listing)["kernel"];
}

TEST(Proof, CountsOnlyWhatTheTimedLoopRuns) {
  const std::string timer = "CS2R R2, SR_GLOBALTIMERLO";
  const std::string mma = "HMMA.16816.F32 R4, R8, R12, R4";
  const std::string again = "@P0 BRA `(.L_x_0)";
  const auto refusal = [](const std::vector<std::string>& lines) {
    return prove(sass_of(lines), std::vector<Claim>{{"MMA", 2}}).refusal;
  };
  EXPECT_EQ(refusal({timer, ".L_x_0:", mma, mma, again, timer}), "");
  EXPECT_NE(refusal({timer, mma, ".L_x_0:", mma, again, timer}), "") << "hoisted";
  EXPECT_NE(refusal({timer, ".L_x_0:", mma, again, mma, timer}), "") << "sunk";
  EXPECT_NE(refusal({timer, ".L_x_0:", mma, "@!PT " + mma, again, timer}), "") << "never runs";
  EXPECT_NE(refusal({timer, ".L_x_0:", mma, mma, mma, again, timer}), "") << "repeated";
  EXPECT_NE(refusal({timer, ".L_x_0:", mma, mma, "STL [R1], R4", again, timer}), "") << "spilt";
  EXPECT_NE(refusal({".L_x_0:", mma, mma, again, timer, timer}), "") << "not timed";
  EXPECT_NE(refusal({timer, mma, mma, timer}), "") << "no loop";
}

/// The report's readers are tested on this recording, so probes must go on describing themselves in its words.
TEST(Probes, DescribeThemselvesAsTheRecordingDoes) {
  Probes probes;
  for (const auto add : {add_multiply_probes, add_shared_probes, add_bank_probes, add_copy_probes, add_mix_probes})
    add(probes, hopper);
  std::map<std::string, ProbeResult> by_id;
  for (const Probe& probe : probes) by_id[probe.id()] = probe.blank_result();
  const BenchResult recorded = read_bench_result(validators::own_result("bench"));
  ASSERT_GT(recorded.probes.size(), 100);
  for (ProbeResult then : recorded.probes) {
    ASSERT_TRUE(by_id.contains(then.id)) << then.id;
    const ProbeResult& now = by_id.at(then.id);
    std::erase_if(then.parameters, [](const Parameter& parameter) { return parameter.first == metric::agrees; });
    EXPECT_EQ(std::tie(now.group, now.label, now.pair_label, now.parameters),
              std::tie(then.group, then.label, then.pair_label, then.parameters));
    if (then.group != "mma") continue;
    const bool native = !reference::is_emulated(parse_form(then.form), hopper);
    EXPECT_EQ(then.implementation, implementation_name(Translation{.native = native})) << then.id;
  }
}

TEST(SavedProbes, AreWrittenAsTheyWereRead) {
  const support::Json saved = validators::own_result("bench");
  const support::Json again = to_result(read_bench_result(saved));
  for (const char* key : {"source", "machine", "set", "seconds", "proved", "failed", "probes"}) {
    EXPECT_TRUE(again.at(key) == saved.at(key)) << key;
  }
}

TEST(SavedProbes, AnUnknownStatusIsAFailure) {
  support::Json saved = to_result({.probes = {{.status = ProbeStatus::skipped}}});
  EXPECT_TRUE(read_bench_result(saved).all_skipped());
  saved["probes"][0]["status"] = "fine";
  EXPECT_EQ(read_bench_result(saved).failures(), 1);
}

TEST(Probes, SaveTheMetricsAndFieldsThatTheRecordingHas) {
  ProbeResult probe{.grid = {{1, 1, 1}}};
  for (const char* name : metric::all) probe.metrics.push_back(gain(name, "", {1}, 1));
  const support::Json today = to_result({.probes = {probe}});
  const std::set<std::string> now = testing::fields_of(today.at("probes"));
  const std::set<std::string> then = testing::fields_of(validators::own_result("bench").at("probes"));
  for (const std::string& field : then) EXPECT_TRUE(field.starts_with("/parameters/") || now.contains(field)) << field;
  for (const std::string name : metric::all) {
    // The recording's runs are too short to have a sustained rate, which no reader singles out by its text.
    EXPECT_EQ(then.contains("/metrics/" + name), name != metric::sustained_rate) << name;
  }
  EXPECT_TRUE(then.contains(std::string("/parameters/") + metric::agrees));
  const std::string recorded = validators::own_result("bench").dump();
  namespace unit = output::unit;
  for (const char* name :
       {unit::cycles, unit::megahertz, unit::watts, unit::tflops, unit::gigabytes, unit::multiply_adds, unit::bytes}) {
    EXPECT_NE(recorded.find(std::string("\"unit\":\"") + name + '"'), std::string::npos) << name;
  }
}

// fp8 mma is a product from zero and a separate add there, so with constant inputs ptxas moves the product out.
TEST(Proof, RefusesAProbeThatPtxasHoisted) {
  if (!runtime::can_disassemble()) GTEST_SKIP() << "there is no nvdisasm";
  const Form form = parse_form("m16n8k32.e4m3");
  const Translation lone = translate({&form, 1}, hopper).front().value_or(Translation{.native = true});
  ASSERT_FALSE(lone.native);
  std::vector<ProbeKernel> kernels;
  for (const char* tied : {"false", "true"}) {
    kernels.push_back({"multiply_kernels.cuh", "time_mma<" + form_expression(form) + ", 1, 1, " + tied + ">"});
  }
  std::vector<Proof> proofs(2);
  build_kernels(kernels, hopper,
                [&](std::size_t i, const BuiltKernel&, Listing listing) { proofs[i] = prove(listing, lone.claims); });
  EXPECT_NE(proofs[0].refusal.find("hoisted"), std::string::npos) << proofs[0].refusal;
  EXPECT_EQ(proofs[1].refusal, "");
}

TEST(KernelSet, KeepsTheNeighboursOfAKernelThatDoesNotCompile) {
  const std::vector<ProbeKernel> kernels{{"copy_kernels.cuh", "no_such_function"},
                                         {"copy_kernels.cuh", "time_plain_loads"}};
  std::vector<BuiltKernel> built(2);
  build_kernels(kernels, hopper, [&](std::size_t i, const BuiltKernel& kernel, Listing) { built[i] = kernel; });
  EXPECT_NE(built[0].error.find("no_such_function"), std::string::npos);
  EXPECT_NE(built[1].binary, nullptr);
}

// Probes expect C + n x (A x B), which is only the reference's answer if nothing rounds on the way.
TEST(KnownProduct, AccumulatesAsTheReferenceDoes) {
  for (const Form& form : catalogue()) {
    if (!is_multiply(form) || !supports(hopper, form) || form.shape.n > 8 || form.c != form.d) continue;
    SCOPED_TRACE(spelling(form));
    const reference::Evaluator evaluator(reference::model_for(form, hopper), reference::plain_issue(form));
    reference::Matrices operands = exact_operands(form);
    constexpr int times = 64;
    std::vector<double> expected = product_of(evaluator, operands);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      expected[i] = reference::decode(form.c, operands.c[i]) + times * expected[i];
    }
    for (int i = 1; i < times; ++i) operands.c = evaluator.multiply(operands);
    EXPECT_THROW(require_values(evaluator, evaluator.pack_d(operands.c), expected), WrongAnswer);
    EXPECT_NO_THROW(require_values(evaluator, evaluator.pack_d(evaluator.multiply(operands)), expected));
  }
}

TEST(Sweep, ReportsItsBestPointWithMedianAndSpread) {
  Sweep sweep;
  sweep.add(4, 1, {90, 110, 100});
  sweep.add(8, 1, {50, 500, 50});
  Measurement measurement;
  sweep.report(measurement, "FMA/clock/SM", 200);
  EXPECT_EQ(measurement.grid.size(), 2U);
  EXPECT_DOUBLE_EQ(measurement.metrics.at(0).median, 100);
  EXPECT_DOUBLE_EQ(measurement.metrics.at(0).spread, 0.2);
}

TEST(ProbeText, ShowsFiguresAndWhyOthersAreMissing) {
  const BenchResult result{
      .source = output::Source::gpu,
      .machine = {.gpu = "Made-up GPU"},
      .probes = {{.id = "mma/a",
                  .group = "mma",
                  .sass = "HMMA",
                  .status = ProbeStatus::unproved,
                  .metrics = {gain(metric::rate, output::unit::multiply_adds, {1024}, 2048)}},
                 {.id = "mma/b", .group = "mma", .status = ProbeStatus::refused, .reason = "it was hoisted"}}};
  const std::string text = probes_text(result, false);
  for (const char* part : {"1024", "50.0%", "HMMA  unproved", "refused mma/b: it was hoisted", "Made-up GPU"}) {
    EXPECT_NE(text.find(part), std::string::npos) << part << " in\n" << text;
  }
}

TEST(Proof, ACallIntoTheDriverIsNeitherProvedNorASpill) {
  const std::string timer = "CS2R R2, SR_GLOBALTIMERLO";
  for (const char* beside : {"NOP", "STL [R1], R4"}) {
    const auto loop =
        sass_of({timer, ".L_x_0:", beside, "CALL.ABS.NOINC R2", "UTMALDG.2D [UR4], [UR8]", "@P0 BRA `(.L_x_0)", timer});
    const Proof proof = prove(loop, std::vector<Claim>{{"UTMALDG"}});
    EXPECT_TRUE(proof.calls_driver);
    EXPECT_NE(proof.refusal, "");
  }
}

TEST(BankProbes, AreScaledByAConflictFreeAccessAndFailOnlyWhereTheModelWasMeasured) {
  const Measurement turing = judge_wavefronts(8, {16.1}, 2.02, {75});
  EXPECT_EQ(turing.failure + turing.doubt, "");
  EXPECT_NEAR(turing.metrics.at(0).median, 8.05, 1e-9);
  const Measurement other = judge_wavefronts(8, {12}, 1, {120});
  EXPECT_EQ(other.failure, "");
  EXPECT_NE(other.doubt, "");
  EXPECT_NE(judge_wavefronts(8, {16}, 2, hopper).failure, "") << "an H100 at half its rate";
}

TEST(Peaks, BelongToAProduct) {
  const auto peak = [](const char* gpu) {
    return peak_multiply_adds(parse_form("m16n8k16.bf16"), {.name = gpu, .arch = hopper});
  };
  EXPECT_EQ(peak("NVIDIA H100 80GB HBM3"), 2048);
  EXPECT_EQ(peak("NVIDIA GH200 480GB"), 2048);
  EXPECT_EQ(peak("NVIDIA H20"), std::nullopt);
  EXPECT_NEAR(dram_peak({.arch = {121}, .memory_clock_mhz = 8533, .memory_bus_bits = 256}).value_or(0), 273, 0.1);
  EXPECT_NEAR(dram_peak({.arch = hopper, .memory_clock_mhz = 2619, .memory_bus_bits = 5120}).value_or(0), 3352.3, 0.1);
}

TEST(KernelSet, TellsAnInstructionThatTheCompilerLacksFromAMistake) {
  const std::vector<ProbeKernel> kernels{{"stopwatch.cuh", "no_such_function"},
                                         {"stopwatch.cuh", R"([](auto&) { asm volatile("mma.of.tomorrow;"); })"}};
  std::vector<BuiltKernel> built(2);
  build_kernels(kernels, hopper, [&](std::size_t i, const BuiltKernel& kernel, Listing) { built[i] = kernel; });
  EXPECT_FALSE(built[0].lacking);
  EXPECT_TRUE(built[1].lacking) << built[1].error;
}

}  // namespace
}  // namespace lw::microbench
