#include <lanewise/validators/soak_log.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include <lanewise/validators/form_check.hpp>
#include <lanewise/validators/trials.hpp>

namespace lw::validators {

using formats::Check;

Check blank_soak_check(const Form& form) {
  Check check = blank_check(form);
  check.kind = formats::check_kind::soak;
  return check;
}

void end_soak(Check& check) {
  if (check.kind != formats::check_kind::soak || check.status != formats::Status::skipped) return;
  fail(check, formats::failure_kind::missed,
       fmt::format("no work reached some tensor cores, which are therefore untested: it ran on {}.", check.reason));
}

Check soak_check(const MultiplyHarness& harness, const SoakLog& log, int sms) {
  const Setup& setup = harness.setup();
  Check check = blank_soak_check(setup.form);
  check.variants = 1;
  int used = 0;
  std::vector<int> wrong_sms;
  for (int sm = 0; sm < soak_most_sms; ++sm) {
    used += std::popcount(log.tensor_cores_used[sm]);
    check.wrong_elements += log.wrong_words[sm];
    if (log.wrong_words[sm] != 0) wrong_sms.push_back(sm);
  }
  check.reason = fmt::format("{} of {} tensor cores", used, sms * tensor_cores_per_sm);
  if (used < sms * tensor_cores_per_sm) check.status = formats::Status::skipped;
  if (log.fault_count == 0) return check;

  const std::span<const SoakFault> faults(log.faults, std::min<DoubleWord>(log.fault_count, soak_most_faults));
  std::map<int, std::set<int>> warps;
  for (const SoakFault& fault : faults) warps[fault.sm].insert(fault.warp);
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> places;
  for (const int sm : std::span(wrong_sms).first(std::min(wrong_sms.size(), most_listed))) {
    const std::string logged = warps[sm].empty() ? "" : fmt::format(" (warps {})", fmt::join(warps[sm], ", "));
    places.push_back(fmt::format("{} on SM {}{}", log.wrong_words[sm], sm, logged));
  }
  if (wrong_sms.size() > most_listed)
    places.push_back(fmt::format("more on {} others", wrong_sms.size() - most_listed));

  const SoakFault& first = faults.front();
  std::vector<Word> expected(setup.output_words);
  std::vector<Word> got(setup.output_words);
  expected.at(first.word) = first.expected;
  got.at(first.word) = first.got;
  formats::Failure& failure =
      fail(check, wrong_sms.size() == 1 ? formats::failure_kind::one_sm : formats::failure_kind::unexplained,
           fmt::format("wrong words: {}.", fmt::join(places, "; ")));
  failure.sm = first.sm;
  failure.trial = first.trial;
  failure.first = first_mismatch(harness, expected, got);
  return check;
}

}  // namespace lw::validators
