// Which judges a run gets.
#include <fmt/format.h>

#include <lanewise/formats/findings.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/validators/kernel_check/judge.hpp>

namespace lw::validators::kernel_check {

void Judgement::add(const NumberComparison& numbers, const std::string& what) {
  covered.push_back(what + " " + to_text(numbers.worst()));
  worst_errors.push_back(numbers.worst());
  wrong_values += numbers.wrong_count();
  if (numbers.loose_count() > 0)
    caveats.push_back(fmt::format("{} values are too sensitive to rounding to judge closely", numbers.loose_count()));
  if (const std::size_t undecided = numbers.count(NumberComparison::Outcome::undecided)) {
    limit = fmt::format(
        "The kernel computes more values than can be followed, so {} results that differ a little could not be told "
        "from rounding: try a smaller problem, or give --rtol and --atol.",
        undecided);
  }
}

Judgement judge_results(const emulator::Program& program, const emulator::Run& run, const Intent& intent) {
  Judgement judgement{.limit = run.limit};
  judge_stores(program, run, judgement);
  std::vector<bool> is_judged(run.buffers.size());
  for (const std::string& expectation : intent.expectations) {
    const std::size_t equals = expectation.find('=');
    const int buffer = buffer_named(run.buffers, expectation.substr(0, equals));
    if (equals == std::string::npos || buffer < 0 || run.buffers[buffer].is_inferred()) {
      throw BadInput(fmt::format("--expect {} must be NAME=FILE, where an --arg declares NAME.", expectation));
    }
    is_judged[buffer] = true;
    if (run.finished) judge_expectation(run, buffer, expectation.substr(equals + 1), intent, judgement);
  }
  if (!run.finished) {
    judgement.covered.emplace_back("The kernel did not reach its end, so its results were not judged.");
    return judgement;
  }
  if (const auto operands = declared_product(run, intent.beta.has_value()); operands && !is_judged[operands->d]) {
    Product declared(program, run, *operands, intent);
    is_judged[operands->d] = judge_product(declared, intent.tolerance, judgement);
  }
  if (judgement.worst_errors.empty()) {
    judgement.covered.emplace_back(
        "Did not judge the results: with --arg, name a matrix product's buffers A, B and C or D; or give --expect.");
    return judgement;
  }
  std::vector<std::string> others;
  for (std::size_t i = 0; i < run.buffers.size(); ++i) {
    if (!is_judged[i] && !run.stores[i].sites.empty()) others.push_back(run.buffers[i].name);
  }
  if (!others.empty()) judgement.caveats.push_back(fmt::format("did not judge {}", fmt::join(others, ", ")));
  return judgement;
}

}  // namespace lw::validators::kernel_check
