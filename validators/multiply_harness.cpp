#include <lanewise/validators/multiply_harness.hpp>

#include <algorithm>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/reference/words.hpp>
#include <lanewise/validators/issues.hpp>

namespace lw::validators {
namespace {

using reference::Issue;

Setup setup_for(const reference::Evaluator& evaluator) {
  const Form& form = evaluator.model().form;
  const Issue& issue = evaluator.issue();
  std::vector<Branch> branches = standard_branches(form);
  const auto branch = std::ranges::find(branches, branch_of(issue)) - branches.begin();
  if (branch == std::ssize(branches)) branches.push_back(branch_of(issue));
  std::string call = "check_multiply<" + form_expression(form);
  for (const Branch& each : branches) call += ", " + branch_expression(each);

  const int shared_words = round_up(static_cast<int>(evaluator.shared_words()), 4);
  return {.form = form,
          .label = describe(form, issue),
          .kernel = {"multiply_kernel.cuh", call + ">"},
          .choice = {.branch = static_cast<int>(branch),
                     .value = issue.accumulate ? 1 : 0,
                     .descriptor_a = issue.a ? issue.a->descriptor.encode() : 0,
                     .descriptor_b = issue.b ? issue.b->descriptor.encode() : 0},
          .input_words = image_offset(form, operand_count) + shared_words,
          .output_words = image_words(form, Operand::d),
          .output_element_bits = bits(form.d),
          .threads = lanes(form),
          .shared_bytes = shared_words * 4};
}

template <class AnyWord>
std::span<AnyWord> image_in(std::span<AnyWord> trial, const Form& form, Operand operand) {
  return trial.subspan(image_offset(form, static_cast<int>(operand)), image_words(form, operand));
}

void pack_in_order(const Form& form, Operand operand, std::span<const reference::Bits> values, std::span<Word> image) {
  const int width = geometry(form, operand).bits;
  const int shift = container_shift(form, element_type(form, operand));
  std::ranges::fill(image, 0);
  for (std::size_t i = 0; i < values.size(); ++i) reference::set_bits(image, i * width, width, values[i] << shift);
}

}  // namespace

MultiplyHarness::MultiplyHarness(const reference::Model& model, const Issue& issue)
    : MultiplyHarness(reference::Evaluator(model, issue)) {}

MultiplyHarness::MultiplyHarness(reference::Evaluator evaluator)
    : Harness(setup_for(evaluator)), evaluator_(std::move(evaluator)) {}

void MultiplyHarness::write(const reference::RawOperands& raw, std::span<Word> trial) const {
  const auto copy = [](const std::vector<Word>& from, std::span<Word> to) {
    std::copy_n(from.begin(), std::min(from.size(), to.size()), to.begin());
  };
  for (const Operand operand : reference::input_operands) copy(raw[operand], image_in(trial, setup().form, operand));
  copy(raw.shared, trial.subspan(image_offset(setup().form, operand_count)));
}

reference::RawOperands MultiplyHarness::read(std::span<const Word> trial) const {
  reference::RawOperands raw;
  for (const Operand operand : reference::input_operands) {
    const std::span<const Word> image = image_in(trial, setup().form, operand);
    if (!evaluator_.in_shared(operand)) raw[operand].assign(image.begin(), image.end());
  }
  raw.shared.assign(trial.begin() + image_offset(setup().form, operand_count), trial.end());
  return raw;
}

std::vector<Word> MultiplyHarness::pack(std::span<const reference::Matrices> operands) const {
  const std::size_t words = setup().input_words;
  std::vector<Word> trials(operands.size() * words);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    write(evaluator_.pack(operands[i]), std::span(trials).subspan(i * words, words));
  }
  return trials;
}

void MultiplyHarness::generate(InputClass inputs, Random& random, std::span<Word> trial) const {
  const Form& form = setup().form;
  const reference::Matrices operands = validators::generate(form, inputs, random);
  // What the instruction should ignore is junk: unselected lanes and bytes, and the rest of shared memory.
  random.fill(trial.subspan(image_offset(form, static_cast<int>(Operand::metadata))));
  for (const Operand operand : reference::input_operands) {
    if (operands[operand].empty()) continue;
    const std::span<Word> image = evaluator_.in_shared(operand) ? trial.subspan(image_offset(form, operand_count))
                                                                : image_in(trial, form, operand);
    // Any order suits this class. Bypassing the layout lets a replay feed a changed layout the very same registers.
    if (inputs == InputClass::small_integers && is_one_of(operand, Operand::a, Operand::b, Operand::c) &&
        !evaluator_.in_shared(operand)) {
      pack_in_order(form, operand, operands[operand], image);
    } else {
      evaluator_.placement(operand).pack(operands[operand], image);
    }
  }
}

void MultiplyHarness::expect(std::span<const Word> trial, std::span<Word> out) const {
  std::ranges::copy(evaluator_.evaluate(read(trial)), out.begin());
}

formats::Mismatch MultiplyHarness::describe(std::size_t index, reference::Bits expected, reference::Bits got) const {
  return describe_register(evaluator_.model().layouts[Operand::d], index, expected, got);
}

Harnesses detail::multiply_harnesses(const reference::Model& model) {
  Harnesses harnesses;
  for (const Issue& issue : standard_issues(model.form)) {
    harnesses.push_back(std::make_unique<MultiplyHarness>(model, issue));
  }
  return harnesses;
}

}  // namespace lw::validators
