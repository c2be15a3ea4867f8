#include <cstdio>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/evaluator.hpp>
#include <lanewise/reference/numbers.hpp>

int main() try {
  const lw::Form form = lw::parse_form("m16n8k16.bf16");
  const lw::reference::Evaluator evaluator(lw::reference::model_for(form, {90}), lw::reference::plain_issue(form));
  lw::reference::Matrices operands = lw::reference::zero_matrices(form);
  operands.a[0] = lw::reference::encode(form.a, 1.5);
  operands.b[0] = lw::reference::encode(form.b, 3);
  const auto d = evaluator.multiply(operands);
  const auto registers = evaluator.evaluate(evaluator.pack(operands));
  std::printf("%g %g\n", lw::reference::decode(form.d, d[0]), lw::reference::decode(form.d, registers[0]));
} catch (const lw::BadInput& error) {
  std::puts(error.what());
  return 2;
}
