// Numerics discovery, against host models that play known, invented and faulty GPUs.
#include <gtest/gtest.h>
#include <atomic>
#include <csignal>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include <lanewise/gemm/config/choice.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/validators/discovery/fit.hpp>
#include <lanewise/validators/discovery/numerics.hpp>
#include <lanewise/validators/gemm/atoms.hpp>
#include <lanewise/validators/result/numerics.hpp>
#include <lanewise/validators/result/text.hpp>
#include <lanewise/validators/suite/replay.hpp>
#include <lanewise/validators/suite/suite.hpp>
#include "helpers/sampling.hpp"
#include "validators/model_executor.hpp"

namespace lw::validators {
namespace {

using reference::Parameter;

constexpr Arch hopper{90};
constexpr Arch unknown{777};

Models hopper_with(const std::vector<Parameter>& changes) {
  return [=](const Form& form) {
    reference::Model model = standard_models(hopper)(form);
    for (const auto& [name, value] : changes) reference::set_parameter(model.numerics, name, value);
    return model;
  };
}

/// Discovery is told nothing: the executor calls itself unknown, and runs just the forms that `played` has.
class Anonymous : public ModelExecutor {
 public:
  explicit Anonymous(Arch played) : ModelExecutor(unknown, standard_models(played)), played_(played) {}

  Outputs run(const Harness& harness, std::span<const Word> trials) override {
    if (!supports(played_, harness.setup().form)) throw CannotRun("it lacks the form");
    return ModelExecutor::run(harness, trials);
  }

 private:
  Arch played_;
};

/// Each parameter is the true one, unless it is reported to have equals; and the rows agree on the suite's own data.
void expect_observably_equal(const NumericsFinding& finding, const Models& truth) {
  ASSERT_TRUE(finding.consistent);
  EXPECT_FALSE(finding.from_known_row);
  const Models fitted = with_rows(standard_models(unknown), fitted_rows({&finding, 1}));
  const std::vector<Parameter> expected = parameters(truth(parse_form(finding.forms.at(0))).numerics);
  ASSERT_EQ(finding.parameters.size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!finding.parameters[i].alike.empty()) continue;
    EXPECT_EQ(finding.parameters[i].value, expected[i].value) << expected[i].name;
  }
  ModelExecutor executor(unknown, truth);
  const Check check = check_form(executor, fitted(parse_form(finding.forms.back())), {}).check;
  EXPECT_EQ(check.status, Status::passed) << failure_text(check);
}

/// A row that an older architecture shares, form for form, would only repeat that one's answers. Sparse
/// rows differ from dense ones only in how they are probed, which Hopper's show.
bool is_tested_elsewhere(const RowKind& row, std::span<const Form> forms, Arch arch) {
  if (row.sparse) return arch != hopper;
  return std::ranges::any_of(known_archs, [&](Arch older) {
    return older.sm < arch.sm && std::ranges::all_of(
                                     forms,
                                     [&](const Form& form) {
                                       if (!is_multiply(form) || row_kind(form) != row) return true;
                                       return supports(older, form) && reference::numerics_for(form, older) ==
                                                                           reference::numerics_for(form, arch);
                                     });
  });
}

class KnownArchitecture : public ::testing::TestWithParam<int> {};

TEST_P(KnownArchitecture, IsRecognisedFromItsAnswersAlone) {
  const Arch arch{GetParam()};
  Anonymous executor(arch);
  const std::vector<Form> forms = forms_to_check("", arch, Level::quick);
  for (const RowKind& row : rows_of(forms)) {
    if (is_tested_elsewhere(row, forms, arch)) continue;
    SCOPED_TRACE(name(row));
    const FormCheck result = discover_numerics(executor, row, standard_models(unknown), 1);
    EXPECT_EQ(result.check.status, Status::passed) << failure_text(result.check);
    const NumericsFinding finding = result.numerics.value_or(NumericsFinding{});
    expect_observably_equal(finding, standard_models(arch));
    EXPECT_EQ(std::ranges::count(finding.matches, reference::architecture_name(arch)), 1);
  }
}

INSTANTIATE_TEST_SUITE_P(NumericsDiscovery, KnownArchitecture, ::testing::Values(70, 75, 80, 89, 90, 100, 120));

NumericsFinding discover(const char* form, const Models& truth) {
  ModelExecutor executor(unknown, truth);
  const FormCheck result = discover_numerics(executor, row_kind(parse_form(form)), standard_models(unknown), 2);
  EXPECT_EQ(result.check.status, Status::passed) << failure_text(result.check);
  return result.numerics.value_or(NumericsFinding{});
}

TEST(NumericsDiscovery, FitsInventedRows) {
  const std::pair<const char*, std::vector<Parameter>> inventions[] = {
      {"m16n8k16.f16", {{"block_size", "4"}, {"alignment_bits", "30"}, {"rounding", "rn"}}},
      {"m16n8k16.f16", {{"cut", "down"}, {"c_joins", "after"}, {"flushes_inputs", "yes"}, {"nan", "0x7fc00000"}}},
      {"m16n8k16.bf16", {{"exponent_floor", "-135"}}},
      {"m16n8k16.bf16", {{"alignment_bits", "19"}, {"result_bits", "17"}, {"overflow", "largest_finite"}}},
      {"m16n8k16.bf16", {{"block_size", "2"}, {"interleave", "4"}, {"rounding", "rp"}, {"flushes_results", "yes"}}},
      {"m16n8k8.tf32", {{"cut", "nearest_even"}, {"keeps_negative_zero", "yes"}, {"block_size", "3"}}},
      {"m16n8k32.e4m3", {{"widens_to_f16", "no"}}},
      {"m8n8k4.f64", {{"nan_payload", "cab"}, {"quiets_nan", "no"}, {"nan", "0x7ff8000000000001"}}},
      {"m16n8k32.s8", {{"clamp", "each_block"}, {"block_size", "8"}}}};
  const std::size_t step = testing::takes_all() ? 1 : 2;
  for (std::size_t i = 0; i < std::size(inventions); i += step) {
    const auto& [form, changes] = inventions[i];
    SCOPED_TRACE(std::string(form) + " " + changes[0].name);
    const NumericsFinding finding = discover(form, hopper_with(changes));
    expect_observably_equal(finding, hopper_with(changes));
    EXPECT_TRUE(finding.matches.empty());
  }
}

TEST(NumericsDiscovery, SaysWhatNoInputCanReveal) {
  const auto alike = [](const NumericsFinding& finding, std::string_view name) {
    return std::ranges::find(finding.parameters, name, &FoundParameter::name)->alike;
  };
  const NumericsFinding f16 = discover("m16n8k16.f16", standard_models(hopper));
  EXPECT_EQ(alike(f16, "exponent_floor"), "-124 or less");
  EXPECT_EQ(alike(f16, "widens_to_f16"), "unobservable");
  EXPECT_EQ(alike(f16, "alignment_bits"), "");
  EXPECT_EQ(alike(discover("m16n8k16.bf16", standard_models(hopper)), "exponent_floor"), "");
}

using Tamper = std::function<void(const Form&, Outputs&)>;

class Tampered : public ModelExecutor {
 public:
  Tampered(Arch arch, Models models, Tamper tamper)
      : ModelExecutor(arch, std::move(models)), tamper_(std::move(tamper)) {}

  Outputs run(const Harness& harness, std::span<const Word> trials) override {
    Outputs outputs = ModelExecutor::run(harness, trials);
    if (tamper_) tamper_(harness.setup().form, outputs);
    return outputs;
  }

 private:
  Tamper tamper_;
};

/// The pattern's one form is not the one that probes its row.
SuiteResult validate(Arch arch, const Models& played, const Tamper& tamper = {}) {
  return run_suite({.pattern = "mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32",
                    .open = [=](int) { return std::make_unique<Tampered>(arch, played, tamper); }});
}

TEST(Classification, AnUnknownGpuCanMatchAKnownOne) {
  const Validation validation = validate(unknown, standard_models({80})).validation;
  EXPECT_EQ(validation.verdict(0), "matches Ampere, Ada");
  EXPECT_EQ(validation.count(Status::passed), 2);
  EXPECT_EQ(to_result(validation)["numerics"]["rows"][0]["parameters"]["alignment_bits"], "24");
  EXPECT_EQ(to_result(validation)["numerics"]["verdicts"]["0"], validation.verdict(0));
  for (const std::string& name : headline_parameters()) {
    EXPECT_TRUE(to_result(validation)["numerics"]["rows"][0]["parameters"].contains(name)) << name;
  }
  EXPECT_NE(validation_text(validation, false).find("Matching Ampere, Ada: bf16 to f32."), std::string::npos);
}

TEST(Classification, NewBehaviourPassesAndReplays) {
  const auto [validation, recordings] = validate(unknown, hopper_with({{"alignment_bits", "27"}}));
  EXPECT_EQ(validation.verdict(0), "new behaviour, self-consistent");
  EXPECT_EQ(validation.count(Status::passed), 2);
  Recording recording = decode_recording(encode_recording(recordings.at(0)), "test");
  EXPECT_EQ(replay(recording).count(Status::passed), 1);
  recording.fitted_rows.clear();
  EXPECT_EQ(replay(recording).count(Status::failed), 1);
}

TEST(Classification, NewBehaviourFailsOnAKnownArchitecture) {
  const Validation validation = validate(hopper, hopper_with({{"alignment_bits", "27"}})).validation;
  EXPECT_EQ(validation.verdict(0), "differs from the model of its architecture");
  EXPECT_EQ(validation.count(Status::failed), 2);
  EXPECT_NE(failure_text(validation.checks.at(0)).find("after 27 bits"), std::string::npos);
}

Validation validate_form(const char* form, Arch arch, const Models& played, const Tamper& tamper = {}) {
  return run_suite({.pattern = spelling(parse_form(form)),
                    .open = [=](int) { return std::make_unique<Tampered>(arch, played, tamper); }})
      .validation;
}

TEST(Classification, AnEmulationThatWeDoNotKnowIsNotTheGpusFault) {
  const Validation fitted = validate_form("m16n8k16.e5m2", hopper, hopper_with({{"c_joins", "first_block"}}));
  EXPECT_EQ(fitted.verdict(0), "no fault found; 1 check met arithmetic that lanewise does not know");
  EXPECT_EQ(fitted.checks.at(1).status, Status::passed) << "it is held to the fitted row";

  // No parameters give this, though it leaves exact sums alone and is the same on every SM.
  const auto odd_rounding = [](const Form&, Outputs& outputs) {
    for (Word& word : outputs.words) word ^= (word & 0x1e) == 0x1e ? 1 : 0;
  };
  const Validation unfitted = validate_form("m8n8k4.f16", hopper, standard_models(hopper), odd_rounding);
  EXPECT_EQ(unfitted.verdict(0), "no fault found; 2 checks met arithmetic that lanewise does not know");
  EXPECT_EQ(unfitted.count(Status::skipped), 2);
}

TEST(Classification, ABrokenGpuFailsAnEmulatedFormToo) {
  const auto one_sm = [](const Form&, Outputs& outputs) {
    const std::size_t words = outputs.words.size() / outputs.sms.size();
    for (std::size_t i = 0; i < outputs.sms.size(); ++i) outputs.words[i * words] ^= outputs.sms[i] == 3 ? 1 : 0;
  };
  const Validation validation = validate_form("m16n8k16.e5m2", hopper, standard_models(hopper), one_sm);
  EXPECT_EQ(validation.verdict(0), "faulty");
  EXPECT_EQ(validation.count(Status::failed), 2);
}

TEST(Classification, WhatNoRecordingDecidesIsUnknownAndWhatOneDoesFails) {
  const auto verdict = [](const Parameter& change) {
    return validate_form("m16n8k8.bf16", {120}, hopper_with({change})).verdict(0);
  };
  EXPECT_EQ(verdict({"exponent_floor", "-139"}), "no fault found; 1 check met arithmetic that lanewise does not know");
  EXPECT_EQ(verdict({"alignment_bits", "24"}), "differs from the model of its architecture");
}

TEST(Classification, AnInterruptedRunHasNone) {
  Validation validation{.interrupted = true, .numerics = {{.consistent = true, .matches = {"Hopper"}}}};
  EXPECT_EQ(validation.verdict(0), "none, because the run was interrupted");
  EXPECT_NE(to_junit(validation).find("<error "), std::string::npos);
}

TEST(GemmAtoms, AreHeldToTheRowsThatValidationWouldFit) {
  const std::vector configs{
      gemm::complete({80}, {.type = Type::bf16}, {.pipeline = gemm::PipelineKind::mma, .block = Shape{64, 64, 64}})};
  ModelExecutor executor(unknown, hopper_with({{"alignment_bits", "27"}}));
  const AtomChecks atoms(executor, standard_models(unknown), std::to_string(std::random_device()()), configs);
  EXPECT_EQ(atoms.failure(configs[0]), "");
  EXPECT_TRUE(atoms.notes().empty());
}

TEST(Classification, AFlakyGpuIsFaulty) {
  std::atomic<int> launches = 0;
  const auto flaky = [&](const Form&, Outputs& outputs) { outputs.words.back() ^= ++launches % 3 == 0 ? 4 : 0; };
  const Validation validation = validate(unknown, standard_models(hopper), flaky).validation;
  EXPECT_EQ(validation.verdict(0), "faulty");
  EXPECT_EQ(validation.checks.at(0).status, Status::failed);
}

TEST(Classification, AStuckBitIsFaulty) {
  const auto stuck = [](const Form&, Outputs& outputs) {
    for (Word& word : outputs.words) word |= 1 << 3;
  };
  const Validation validation = validate(unknown, standard_models(hopper), stuck).validation;
  EXPECT_EQ(validation.verdict(0), "faulty");
  EXPECT_EQ(validation.checks.at(0).status, Status::failed);
}

TEST(Classification, AFaultOrACrashInDiscoveryCostsOneCheck) {
  for (const bool crashes : {false, true}) {
    const auto fault = [=](const Form& form, Outputs&) {
      if (form.shape.k != 16) return;
      if (crashes) std::raise(SIGKILL);
      throw KernelFault("an illegal address");
    };
    const Validation validation = validate(hopper, standard_models(hopper), fault).validation;
    EXPECT_EQ(validation.checks.at(0).failure.value_or(Failure{}).kind, "fault");
    EXPECT_EQ(validation.checks.at(1).status, Status::passed);
  }
}

TEST(NumericsFit, VariesEveryParameterOfEachScheme) {
  std::map<reference::Scheme, std::set<std::string>> used;
  std::map<reference::Scheme, std::set<std::string>> varied;
  for (const Form& form : catalogue()) {
    if (!is_multiply(form) || form.shape.n != 8) continue;
    for (const Arch arch : targets(form)) {
      const reference::Numerics numerics = reference::numerics_for(form, arch);
      for (const reference::Parameter& parameter : reference::parameters(numerics)) {
        if (parameter.name != "scheme") used[numerics.scheme].insert(parameter.name);
      }
      for (const detail::Group& group : detail::groups_of(numerics, form)) {
        for (const std::string_view name : group) varied[numerics.scheme].emplace(name);
      }
    }
  }
  ASSERT_FALSE(used.empty());
  for (const auto& [scheme, names] : used) {
    for (const std::string& name : names) EXPECT_TRUE(varied[scheme].contains(name)) << name;
  }
}

}  // namespace
}  // namespace lw::validators
