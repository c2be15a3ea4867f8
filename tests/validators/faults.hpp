// Faults to plant in a model of a GPU, or in what the suite believes.
#pragma once

#include <functional>
#include <utility>

#include "validators/model_executor.hpp"

namespace lw::testing {

inline constexpr Arch hopper{90};

using Mutation = std::function<void(reference::Model&)>;

inline validators::Models mutated(const Mutation& mutate, Arch arch = hopper) {
  return [=](const Form& form) {
    reference::Model model = validators::standard_models(arch)(form);
    mutate(model);
    return model;
  };
}

inline Mutation swap_bits(Operand operand, Axis Layout::* axis, int first, int second) {
  return [=](reference::Model& model) {
    Axis& bits = model.layouts[operand].*axis;
    std::swap(bits.basis[first], bits.basis[second]);
  };
}

inline Mutation read_as(Type a, Type b) {
  return [=](reference::Model& model) {
    model.form.a = a;
    model.form.b = b;
  };
}

/// A sound GPU, but for what `tamper(trial's outputs, its SM)` does.
class TamperingExecutor : public validators::ModelExecutor {
 public:
  using Tamper = std::function<void(const Form&, std::span<Word>, int sm)>;

  explicit TamperingExecutor(Tamper tamper)
      : ModelExecutor(hopper, validators::standard_models(hopper)), tamper_(std::move(tamper)) {}

  validators::Outputs run(const validators::Harness& harness, std::span<const Word> trials) override {
    validators::Outputs outputs = ModelExecutor::run(harness, trials);
    const std::size_t words = harness.setup().output_words;
    for (std::size_t i = 0; i < outputs.sms.size(); ++i) {
      tamper_(harness.setup().form, std::span(outputs.words).subspan(i * words, words), outputs.sms[i]);
    }
    return outputs;
  }

 private:
  Tamper tamper_;
};

}  // namespace lw::testing
