#include <lanewise/validators/harness/outcome.hpp>

#include <algorithm>
#include <utility>

#include <lanewise/runtime/toolkit/errors.hpp>
#include <lanewise/validators/harness/executor.hpp>
#include <lanewise/validators/harness/trials.hpp>
#include <lanewise/validators/result/recording.hpp>

namespace lw::validators {

Failure& fail(Check& check, std::string kind, std::string cause) {
  check.status = Status::failed;
  return check.failure.emplace(Failure{std::move(kind), std::move(cause)});
}

bool guarded(FormCheck& result, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const CannotRun& error) {
    result.check.status = Status::skipped;
    result.check.reason = error.what();
  } catch (const KernelFault& error) {
    result.lost_gpu = true;
    fail(result.check, failure_kind::fault, error.what());
  } catch (const runtime::CompileError& error) {
    fail(result.check, failure_kind::fault, error.what());
  }
  return false;
}

void count_run(Check& check, const Harness& harness, const Run& run) {
  const std::uint64_t elements = run.trials * harness.setup().output_elements();
  check.variants = std::max(check.variants, run.variant + 1);
  check.elements += elements;
  check.elements_by_inputs[name(run.inputs)] += elements;
}

void locate(Failure& failure, const Harness& harness, const Run& run) {
  failure.variant = harness.setup().label;
  failure.inputs = name(run.inputs);
}

std::uint64_t digest_trials(std::uint64_t so_far, const Setup& setup, std::span<const Word> trials,
                            std::span<const Word> outputs) {
  for (std::size_t i = 0; i < trials.size() / setup.input_words; ++i) {
    so_far = digest(so_far, trial_at(trials, i, setup.input_words));
    so_far = digest(so_far, trial_at(outputs, i, setup.output_words));
  }
  return so_far;
}

}  // namespace lw::validators
