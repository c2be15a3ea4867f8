#include <lanewise/validators/executor.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <set>

namespace lw::validators {

formats::Machine ModelExecutor::machine() const {
  return {.gpu = "the host model", .arch = fmt::format("sm_{}", arch_.sm), .sms = sm_count};
}

Outputs ModelExecutor::run(const Harness& harness, std::span<const Word> trials) {
  const Setup& setup = harness.setup();
  const reference::Model model = models_(setup.form);
  Outputs outputs;
  if (const auto* multiply = dynamic_cast<const MultiplyHarness*>(&harness)) {
    outputs.words = MultiplyHarness(model, multiply->evaluator().issue()).expect_all(trials);
  } else if (is_matrix_move(setup.form)) {
    outputs.words = harnesses_for(model).front()->expect_all(trials);
  } else {
    outputs.words = harness.expect_all(trials);
  }
  for (std::size_t i = 0; i < trials.size() / setup.input_words; ++i) {
    outputs.sms.push_back(static_cast<int>(i % sm_count));
  }
  return outputs;
}

std::vector<reference::Image> run_raw(Executor& executor, const MultiplyHarness& harness,
                                      std::span<const reference::RawOperands> operands) {
  constexpr std::size_t words_in_a_launch = std::size_t{1} << 24;
  const std::size_t in = harness.setup().input_words;
  const std::ptrdiff_t out = harness.setup().output_words;
  std::vector<reference::Image> images;
  while (!operands.empty()) {
    const std::size_t count = std::min(operands.size(), words_in_a_launch / in);
    std::vector<Word> trials(count * in);
    for (std::size_t i = 0; i < count; ++i) harness.write(operands[i], std::span(trials).subspan(i * in, in));
    const std::vector<Word> words = executor.run(harness, trials).words;
    for (auto first = words.begin(); first != words.end(); first += out) images.emplace_back(first, first + out);
    operands = operands.subspan(count);
  }
  return images;
}

std::vector<std::vector<reference::Bits>> run_logical(Executor& executor, const MultiplyHarness& harness,
                                                      std::span<const reference::Matrices> operands) {
  const std::vector<Word> words = executor.run(harness, harness.pack(operands)).words;
  const std::size_t out = harness.setup().output_words;
  std::vector<std::vector<reference::Bits>> results;
  results.reserve(operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    results.push_back(harness.evaluator().unpack_d(std::span(words).subspan(i * out, out)));
  }
  return results;
}

std::string module_source(std::span<const KernelCode> kernels) {
  std::set<std::string> headers;
  for (const KernelCode& kernel : kernels) headers.insert(kernel.header);
  std::string source;
  for (const std::string& header : headers) source += fmt::format("#include <lanewise/validators/{}>\n", header);
  source += "using namespace lw;\nusing namespace lw::validators;\n";
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    source += fmt::format("extern \"C\" __global__ void check_{}(const CheckLaunch launch) {{ {}(launch); }}\n", i,
                          kernels[i].call);
  }
  return source;
}

}  // namespace lw::validators
