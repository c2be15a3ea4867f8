// The suite's child processes, and its recordings.
#include <gtest/gtest.h>
#include <unistd.h>
#include <csignal>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/validators/harness/trials.hpp>
#include <lanewise/validators/result/recording.hpp>
#include <lanewise/validators/result/text.hpp>
#include <lanewise/validators/result/validation.hpp>
#include <lanewise/validators/suite/replay.hpp>
#include <lanewise/validators/suite/soak_load.hpp>
#include <lanewise/validators/suite/suite.hpp>

#include "validators/faults.hpp"

namespace lw::validators {
namespace {

using namespace lw::testing;

constexpr int ldmatrix_forms = 6;

/// The suite over ldmatrix, on a model of a GPU that calls `misbehave` when it meets x2.trans.
SuiteOptions ldmatrix_suite(const std::function<void(int gpu, std::span<Word>)>& misbehave) {
  return {.pattern = "ldmatrix", .open = [=](int gpu) {
            return std::make_unique<TamperingExecutor>([=](const Form& form, std::span<Word> words, int) {
              if (form == parse_form("ldmatrix.x2.trans")) misbehave(gpu, words);
            });
          }};
}

void expect_one_fault(const SuiteOptions& options, const std::string& cause) {
  const Validation validation = run_suite(options).validation;
  EXPECT_EQ(validation.count(Status::passed), ldmatrix_forms - 1);
  const auto failed = std::ranges::find(validation.checks, Status::failed, &Check::status);
  ASSERT_NE(failed, validation.checks.end());
  const Failure failure = failed->failure.value_or(Failure{});
  EXPECT_EQ(failure.kind, "fault");
  EXPECT_NE(failure.cause.find(cause), std::string::npos) << failure.cause;
  EXPECT_EQ(failure.repeat,
            "lanewise validate ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 --level quick --seed 1 --gpu 0");
}

TEST(Suite, AKernelFaultCostsOneCheck) {
  expect_one_fault(ldmatrix_suite([](int, auto) { throw KernelFault("an illegal address"); }), "an illegal address");
}

TEST(Suite, ACrashCostsOneCheck) {
  expect_one_fault(ldmatrix_suite([](int, auto) { kill(getpid(), SIGKILL); }), "its process was killed");
}

TEST(Suite, AGpuThatDoesNotComeBackStillGivesAResult) {
  for (const bool crashes : {true, false}) {
    SuiteOptions options = ldmatrix_suite([](int, auto) { kill(getpid(), SIGKILL); });
    bool opened_before = false;
    options.progress = [&](std::size_t, std::size_t, std::string_view) { opened_before = true; };
    options.models = [&](Arch arch) {
      if (opened_before && crashes) kill(getpid(), SIGKILL);
      if (opened_before) throw Unavailable("it fell off the bus.");
      return standard_models(arch);
    };
    const auto [validation, recordings] = run_suite(options);
    EXPECT_EQ(validation.checks.size(), ldmatrix_forms + 1);
    EXPECT_EQ(recordings.at(0).forms.size(), validation.count(Status::passed)) << "no form is blamed";
    EXPECT_NE(validation_text(validation, false).find("GPU 0 was lost"), std::string::npos);
    ASSERT_EQ(validation.count(Status::failed), 1);
    const auto failed = std::ranges::find(validation.checks, Status::failed, &Check::status);
    EXPECT_TRUE(failed->failure.value().cause.starts_with("GPU 0 was lost between two checks"));
  }
}

TEST(Suite, ASlowHostIsNotAHang) {
  SuiteOptions options = ldmatrix_suite([](int, auto) {});
  options.pattern = "ldmatrix.x1";
  options.silence_limit = std::chrono::seconds(2);
  options.models = [](Arch arch) {
    return [arch](const Form& form) {
      std::this_thread::sleep_for(std::chrono::seconds(3));
      return standard_models(arch)(form);
    };
  };
  const Validation validation = run_suite(options).validation;
  EXPECT_EQ(validation.count(Status::passed), 1);
  EXPECT_EQ(validation.count(Status::failed), 0);
}

TEST(Suite, AHangInTheDriverCostsOneCheck) {
  SuiteOptions options = ldmatrix_suite([](int, auto) { std::this_thread::sleep_for(std::chrono::minutes(1)); });
  options.silence_limit = std::chrono::seconds(4);
  expect_one_fault(options, "silent");
}

TEST(Suite, CtrlCKeepsWhatIsFinished) {
  SuiteOptions options = ldmatrix_suite([](int, auto) { std::this_thread::sleep_for(std::chrono::minutes(1)); });
  options.progress = [](std::size_t done, std::size_t, std::string_view) {
    if (done == 2) std::raise(SIGINT);
  };
  const auto [validation, recordings] = run_suite(options);
  EXPECT_TRUE(validation.interrupted);
  EXPECT_GE(validation.count(Status::passed), 2);
  EXPECT_GE(validation.count(Status::skipped), 1);
  EXPECT_EQ(validation.checks.size(), ldmatrix_forms);
  EXPECT_EQ(recordings.at(0).forms.size(), validation.count(Status::passed));
}

TEST(Suite, EachGpuAnswersForItself) {
  SuiteOptions options = ldmatrix_suite([](int gpu, std::span<Word> words) { words[0] ^= gpu == 2 ? 1 : 0; });
  options.gpus = {0, 1, 2};
  const Validation validation = run_suite(options).validation;
  EXPECT_EQ(to_result(validation).at("machines").size(), 3U);
  EXPECT_EQ(validation.count(Status::passed), 3 * ldmatrix_forms - 1);
  EXPECT_EQ(std::ranges::find(validation.checks, Status::failed, &Check::status)->gpu, 2);
}

TEST(Suite, ARepeatCommandQuotesAPatternAndNotAForm) {
  EXPECT_EQ(detail::repeat_command("mma*'a b", "--soak 1", 2, 3),
            R"(lanewise validate 'mma*'\''a b' --soak 1 --seed 2 --gpu 3)");
  for (const Form& form : catalogue()) EXPECT_EQ(detail::shell_word(spelling(form)), spelling(form));
}

TEST(Suite, WhatCannotRunIsSkippedAndNotPassed) {
  const auto validation = run_suite(ldmatrix_suite([](int, auto) { throw CannotRun("refused"); })).validation;
  EXPECT_FALSE(to_result(validation).contains("machines")) << "by which a page tells that there were several GPUs";
  EXPECT_EQ(validation.count(Status::skipped), 1);
  EXPECT_EQ(validation.count(Status::passed), ldmatrix_forms - 1);
}

TEST(Suite, AFaultFailsItsReplayAndASkipIsNotRecorded) {
  const auto faulted = run_suite(ldmatrix_suite([](int, auto) { throw KernelFault("an illegal address"); }));
  EXPECT_EQ(replay(faulted.recordings.at(0)).count(Status::failed), 1);
  const auto skipped = run_suite(ldmatrix_suite([](int, auto) { throw CannotRun("refused"); }));
  EXPECT_EQ(skipped.recordings.at(0).forms.size(), ldmatrix_forms - 1);
}

TEST(Suite, AFailureIsInItsRecording) {
  const auto result = run_suite(ldmatrix_suite([](int, std::span<Word> words) { words[63] ^= 1 << 16; }));
  const auto recording = decode_recording(encode_recording(result.recordings.at(0)), "test");
  EXPECT_EQ(recording, result.recordings.at(0));
  const Validation replayed = replay(recording);
  ASSERT_EQ(replayed.count(Status::failed), 1);
  const std::string text = failure_text(*std::ranges::find(replayed.checks, Status::failed, &Check::status));
  EXPECT_NE(text.find("lane 31, register 1, slot 1, D[7][7] of matrix 1"), std::string::npos) << text;
}

Check replay_h100(const char* form, const Mutation& mutate) {
  const SuiteOptions options{.pattern = form, .models = [&](Arch arch) { return mutated(mutate, arch); }};
  return replay(load_recording("h100-quick"), options).checks.at(0);
}

TEST(H100Recording, RefutesSwappedRegistersInALayout) {
  EXPECT_EQ(replay_h100("m16n8k16.f16", [](auto&) {}).status, Status::passed);
  const Check check = replay_h100("m16n8k16.f16", swap_bits(Operand::a, &Layout::reg, 0, 1));
  EXPECT_EQ(check.status, Status::failed);
  EXPECT_NE(failure_text(check).find("lane 0, register 0"), std::string::npos) << failure_text(check);
}

TEST(H100Recording, RefutesBf16InPlaceOfF16) {
  const Recording recording = load_recording("h100-quick");
  const Form form = parse_form("m16n8k16.f16");
  const auto recorded = std::ranges::find(recording.forms, spelling(form), &RecordedForm::form);
  ASSERT_NE(recorded, recording.forms.end());
  const MultiplyHarness right(standard_models(hopper)(form), {});
  const MultiplyHarness wrong(mutated(read_as(Type::bf16, Type::bf16))(form), {});
  const std::vector<Word> trial = make_trials(right, {.inputs = InputClass::small_integers}, recording.seed, 0, 1);
  EXPECT_EQ(right.expect_all(trial), recorded->runs.at(0).sample);
  EXPECT_NE(wrong.expect_all(trial), recorded->runs.at(0).sample);
}

TEST(H100Recording, RefutesSwappedMetadataLanes) {
  EXPECT_EQ(replay_h100("sp.m16n8k32.f16", [](auto&) {}).status, Status::passed);
  EXPECT_EQ(replay_h100("sp.m16n8k32.f16", swap_bits(Operand::metadata, &Layout::lane, 2, 3)).status, Status::failed);
}

TEST(Plan, QuickCoversEveryLayoutAndType) {
  const auto covered = [](Level level) {
    std::set<std::string> types;
    std::vector<Layout> layouts;
    for (const Form& form : forms_to_check("", hopper, level)) {
      types.insert(group_of(form) + (form.satfinite ? " satfinite" : ""));
      for (const Layout& layout : layouts_of(form).of) {
        if (std::ranges::count(layouts, layout) == 0) layouts.push_back(layout);
      }
    }
    return std::pair(types, layouts.size());
  };
  EXPECT_EQ(covered(Level::quick), covered(Level::full));
}

TEST(Plan, AnUnknownGpuIsOfferedEveryForm) {
  EXPECT_GE(forms_to_check("", Arch{777}, Level::full).size(), catalogue().size());
  EXPECT_THROW(forms_to_check("wgmma", Arch{80}, Level::full), Unavailable);
  EXPECT_THROW(forms_to_check("m16n8k17", hopper, Level::full), BadInput);
}

TEST(Soak, ReportsWrongBitsBySmAndWarp) {
  const Form form = parse_form("m16n8k16.f16");
  const MultiplyHarness harness(standard_models(hopper)(form), {});
  const auto log = std::make_unique<SoakLog>();
  std::ranges::fill_n(log->tensor_cores_used, 8, 0xf);
  EXPECT_EQ(soak_check(harness, *log, 8).status, Status::passed);
  Check partial = soak_check(harness, *log, 9);
  EXPECT_EQ(partial.status, Status::skipped) << "while the soak goes on";
  end_soak(partial);
  EXPECT_EQ(partial.status, Status::failed);
  EXPECT_NE(failure_text(partial).find("32 of 36 tensor cores"), std::string::npos);

  log->fault_count = log->wrong_words[5] = 1;
  log->faults[0] = {.sm = 5, .warp = 11, .word = 6, .expected = 0x3f800000, .got = 0x3f800001};
  const std::string text = failure_text(soak_check(harness, *log, 8));
  EXPECT_NE(text.find("one-sm: wrong words: 1 on SM 5 (warps 11)"), std::string::npos) << text;
  EXPECT_NE(text.find("lane 1, register 2, slot 0, D[8][2]: expected 0x3f800000"), std::string::npos) << text;
}

}  // namespace
}  // namespace lw::validators
