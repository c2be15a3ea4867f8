#include <lanewise/validators/suite/tcgen05.hpp>

#include <fmt/format.h>
#include <algorithm>

#include <lanewise/ptx_atoms/tcgen05/catalogue.hpp>
#include <lanewise/validators/discovery/numerics.hpp>
#include <lanewise/validators/discovery/tcgen05.hpp>

namespace lw::validators {
namespace {

/// `classify` calls every difference that repeats a layout's, unless it knows the harness.
void explain_difference(Executor& executor, const Harnesses& harnesses, Check& check) {
  Failure& failure = check.failure.value();
  const auto failed = std::ranges::find(harnesses, failure.variant, [](const auto& one) { return one->setup().label; });
  const auto& harness = dynamic_cast<const TensorHarness&>(**failed);
  const auto* multiply = dynamic_cast<const TensorMultiplyHarness*>(&harness);
  const std::string where = fmt::format("with {}", failure.variant);
  if (multiply != nullptr && failure.inputs != name(InputClass::small_integers)) {
    failure.kind = failure_kind::rounding;
    failure.cause = "exact sums are right, so the difference lies in rounding, range or special values.";
    if (!is_float(harness.setup().form.d)) return;
    return skip_as_unknown(
        check, fmt::format(
                   "exact sums are right, but {} every SM rounds inputs of the class '{}' otherwise than the model; {}",
                   where, failure.inputs, discover_tensor_numerics(executor, harness.tensor_form())));
  }
  if (multiply != nullptr) {
    const std::vector<std::string> moved = discover_tensor_layouts(executor, multiply->issue());
    failure.cause = moved.empty()
                        ? "exact sums are wrong, though with plain options every operand is where the model has it."
                        : fmt::format("{}", fmt::join(moved, " "));
  }
  if (!harness.is_in_doubt()) return;
  const Mismatch first = failure.first.value_or(Mismatch{});
  failure.cause.pop_back();
  skip_as_unknown(
      check, fmt::format("the model is in doubt {}, and every SM differs from it alike, first in {} ({}, not {}). {}",
                         where, first.element, first.got, first.expected, failure.cause));
}

}  // namespace

Check blank_check(const tcgen05::Form& form) {
  const std::string instruction = name(form.op);
  if (form.op != tcgen05::Op::mma)
    return {.name = full_name(form),
            .group = is_tcgen05(form) && form.op > tcgen05::Op::shift ? "tcgen05.others" : instruction};
  return {.name = full_name(form),
          .group = instruction + (form.weight_stationary ? ".ws" : "") + (form.sparse ? ".sp" : "")};
}

FormCheck check_form(Executor& executor, const tcgen05::Form& form, const CheckSettings& settings) {
  FormCheck result{blank_check(form)};
  if (const std::string reason = why_unchecked(form); !reason.empty()) {
    result.check.status = Status::skipped;
    result.check.reason = reason;
    return result;
  }
  const Harnesses harnesses = harnesses_for(form);
  result = check_runs(executor, harnesses, tensor_runs(harnesses, settings.level), settings, result.check);
  if (result.check.failure && result.check.failure->kind == failure_kind::layout)
    guarded(result, [&] { explain_difference(executor, harnesses, result.check); });
  return result;
}

std::vector<tcgen05::Form> tensor_soak_forms(std::string_view pattern, Arch arch) {
  std::vector<tcgen05::Form> forms;
  const bool is_named =
      tcgen05::is_meant(pattern) && !is_glob(pattern) && has_product(tcgen05::matching_forms(pattern).front());
  for (const char* product : {"k16.bf16", "k8.tf32", "k32.e4m3", "k32.e4m3.ue8m0", "k64.e2m1.ue4m3"}) {
    const tcgen05::Form form = tcgen05::parse_form(std::string("tcgen05.mma.m128n128") + product);
    if (matches_pattern(full_name(form).c_str(), pattern)) forms.push_back(form);
  }
  if (is_named) forms = {tcgen05::parse_form(pattern)};
  std::erase_if(forms, [&](const tcgen05::Form& form) { return !supports(arch, form); });
  const auto suits = [](const tcgen05::Form& form) {
    return form.product.d == Type::f32 && form.cta_group == 1 && !needs_fill(form) && why_unchecked(form).empty();
  };
  if (!std::ranges::all_of(forms, suits))
    throw BadInput("--soak runs tcgen05.mma in one block, into f32, and with neither .ashift nor a collector's use.");
  return forms;
}

TensorSoak::TensorSoak(Executor& executor, const tcgen05::Form& mma, std::uint64_t seed, bool plant_fault)
    : executor_(&executor),
      sms_(executor.machine().sms),
      // About 0.1 s at the rate that is published for a B200. The model is a million times slower.
      harness_({.form = mma, .pairs = executor.source() == output::Source::gpu ? 1 << 20 : 1}),
      trials_(make_trials(harness_, {.inputs = InputClass::small_integers}, seed, 0, sms_)),
      answers_(harness_.expect_all(trials_)),
      check_(blank_check(mma)) {
  check_.kind = check_kind::soak;
  check_.variants = 1;
  if (plant_fault) answers_[0] ^= 1;
}

void TensorSoak::run() {
  const Setup& setup = harness_.setup();
  const Outputs got = executor_->run(harness_, trials_);
  for (std::size_t i = 0; i < got.sms.size(); ++i) {
    const std::span<const Word> expected = trial_at(answers_, i, setup.output_words);
    const std::span<const Word> words = trial_at(got.words, i, setup.output_words);
    const std::size_t wrong = compare(setup, expected, words).count;
    used_sms_.insert(got.sms[i]);
    check_.elements += setup.output_elements();
    check_.wrong_elements += wrong;
    if (wrong == 0) continue;
    wrong_sms_.insert(got.sms[i]);
    if (check_.failure) continue;
    Failure& failure = fail(check_, failure_kind::one_sm, "");
    failure.sm = got.sms[i];
    failure.trial = static_cast<int>(i);
    failure.first = first_mismatch(harness_, expected, words);
  }
}

Check TensorSoak::check() const {
  Check check = check_;
  check.reason = fmt::format("{} of {} SMs", used_sms_.size(), sms_);
  if (!check.failure) {
    if (std::ssize(used_sms_) < sms_) check.status = Status::skipped;
    return check;
  }
  if (wrong_sms_.size() > 1) check.failure->kind = failure_kind::unexplained;
  check.failure->cause = fmt::format("wrong words on SM {}.", fmt::join(wrong_sms_, ", "));
  return check;
}

}  // namespace lw::validators
