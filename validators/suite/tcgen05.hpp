// Checking and soaking tcgen05, whose model no GPU of ours has confirmed.
#pragma once

#include <lanewise/runtime/sensors.hpp>
#include <lanewise/validators/forms/check.hpp>
#include <lanewise/validators/harness/tcgen05.hpp>

namespace lw::validators {

Check blank_check(const tcgen05::Form& form);

/// A difference that every SM repeats comes with what discovery finds. Where the model is in doubt, it is a skip that
/// says so, and no failure.
FormCheck check_form(Executor& executor, const tcgen05::Form& form, const CheckSettings& settings);

/// The multiplies that a soak runs: one of each floating-point kind, or those that `pattern` matches.
std::vector<tcgen05::Form> tensor_soak_forms(std::string_view pattern, Arch arch);

/// One multiply's load. Its products cancel in pairs, exactly, so a wrong sum anywhere in a long chain stays in D.
class TensorSoak {
 public:
  TensorSoak(Executor& executor, const tcgen05::Form& mma, std::uint64_t seed, bool plant_fault);

  /// One launch on every SM.
  void run();
  /// The same, and the sensors as it ends.
  runtime::Reading run(const runtime::Sensors& sensors) {
    run();
    return sensors.read();
  }
  [[nodiscard]] const tcgen05::Form& form() const { return harness_.tensor_form(); }
  [[nodiscard]] Check check() const;

 private:
  Executor* executor_;
  int sms_;
  TensorMultiplyHarness harness_;
  std::vector<Word> trials_;
  std::vector<Word> answers_;
  Check check_;
  std::set<int> used_sms_;
  std::set<int> wrong_sms_;
};

}  // namespace lw::validators
