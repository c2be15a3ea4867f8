// Which judges a run gets.
#include <fmt/core.h>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/validators/kernel_check/buffer_names.hpp>
#include <lanewise/validators/kernel_check/judge.hpp>

namespace lw::validators::kernel_check {

Judgement judge_results(const emulator::Program& program, const emulator::Run& run,
                        const std::vector<std::string>& expectations) {
  Judgement judgement;
  judge_stores(program, run, judgement);
  bool product = declares_product(run.buffers);
  for (const std::string& expectation : expectations) {
    const std::size_t equals = expectation.find('=');
    const int buffer = buffer_named(run.buffers, expectation.substr(0, equals));
    if (equals == std::string::npos || buffer < 0 || run.buffers[buffer].is_inferred()) {
      throw BadInput(fmt::format("--expect {} must be NAME=FILE, where an --arg declares NAME.", expectation));
    }
    product = product && run.buffers[buffer].name != name_of_d;
    if (run.finished) judge_expectation(run, buffer, expectation.substr(equals + 1), judgement);
  }
  if (!run.finished) {
    judgement.covered.emplace_back("The kernel did not reach its end, so its results were not judged.");
  } else if (product) {
    Product declared(program, run);
    judge_product(declared, judgement);
  } else if (expectations.empty()) {
    judgement.covered.emplace_back(
        "Did not judge the results: name buffers A, B, C and D with --arg, or give --expect.");
  }
  return judgement;
}

}  // namespace lw::validators::kernel_check
