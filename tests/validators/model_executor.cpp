#include "validators/model_executor.hpp"

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/validators/harness/tcgen05.hpp>

namespace lw::validators {

output::Machine ModelExecutor::machine() const {
  return {.gpu = "the host model", .arch = arch_name(arch_), .sms = sm_count};
}

Outputs ModelExecutor::run(const Harness& harness, std::span<const Word> trials) {
  const Setup& setup = harness.setup();
  const bool is_tcgen05 = dynamic_cast<const TensorHarness*>(&harness) != nullptr;
  const reference::Model model = is_tcgen05 ? reference::Model{} : models_(setup.form);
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

}  // namespace lw::validators
