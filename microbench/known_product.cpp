#include <lanewise/microbench/known_product.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include <lanewise/microbench/wrong_answer.hpp>
#include <lanewise/validators/inputs.hpp>

namespace lw::microbench {

using reference::Bits;

reference::Matrices exact_operands(const Form& form, int seed) {
  validators::Random random(seed);
  reference::Matrices operands = validators::generate(form, validators::InputClass::small_integers, random);
  if (!is_float(form.a)) return operands;
  for (const Operand operand : {Operand::a, Operand::b}) {
    const Type type = element_type(form, operand);
    const std::array units{reference::encode(type, -1), reference::encode(type, 0), reference::encode(type, 1)};
    std::ranges::generate(operands[operand], [&] { return units.at(random.below(3)); });
  }
  return operands;
}

std::vector<double> product_of(const reference::Evaluator& evaluator, reference::Matrices operands) {
  operands.c.clear();
  const std::vector<Bits> d = evaluator.multiply(operands);
  std::vector<double> values(d.size());
  std::ranges::transform(d, values.begin(),
                         [&](Bits bits) { return reference::decode(evaluator.model().form.d, bits); });
  return values;
}

void require_values(const reference::Evaluator& evaluator, std::span<const Word> got,
                    std::span<const double> expected) {
  const Form& form = evaluator.model().form;
  const std::size_t words = evaluator.placement(Operand::d).words();
  const std::vector<Bits> d = evaluator.unpack_d(got.first(words));
  for (std::size_t i = 0; i < d.size(); ++i) {
    const double value = reference::decode(form.d, d[i]);
    if (value == expected[i]) continue;
    throw WrongAnswer(fmt::format("D[{}][{}] is {}, and the reference gives {}", i / form.shape.n % form.shape.m,
                                  i % form.shape.n, value, expected[i]));
  }
  require_words(got, got.first(words));
}

}  // namespace lw::microbench
