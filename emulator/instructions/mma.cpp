// mma, dense, sparse and block-scaled.
#include <lanewise/emulator/instructions/multiply.hpp>

namespace lw::emulator {
namespace {

void mma(Machine& m, In in) {
  const Form form = known_form(m, in);
  const std::size_t scales = is_sparse(form) ? 6 : 4;
  if (in.args.size() != scales + (is_block_scaled(form) ? 4 : 0))
    m.halt(FindingKind::illegal_form, "this form takes another number of operands.");
  const auto small = [&](const Arg& arg) { return static_cast<int>(m.uniform(arg) & 0xff); };
  const auto selector = [&](const Arg& pair) {
    return ScaleSelector{small(pair.item(0)), small(pair.item(pair.size() - 1))};
  };
  Immediates immediates{.selector = is_sparse(form) ? small(in.args[5]) : 0};
  if (is_block_scaled(form)) {
    immediates.scale_a = selector(in.args[scales + 1]);
    immediates.scale_b = selector(in.args[scales + 3]);
  }
  const MultiplyPlan& plan = plan_for(m, form, immediates);
  MultiplyOperands issue;
  for (const Operand operand : {Operand::a, Operand::b, Operand::c})
    gather_operand(m, plan, issue, operand, in.args[1 + static_cast<int>(operand)]);
  if (is_sparse(form)) gather_operand(m, plan, issue, Operand::metadata, in.args[4]);
  if (is_block_scaled(form)) {
    gather_operand(m, plan, issue, Operand::scale_a, in.args[scales]);
    gather_operand(m, plan, issue, Operand::scale_b, in.args[scales + 2]);
  }
  scatter(m, in.args[0], register_bits(geometry(form, Operand::d)) / 8,
          evaluate(m, plan, issue, {.first_thread = m.warp->index * warp_lanes}));
}

constexpr OpcodeRow mma_table[] = {
    {"mma", mma, 4, "*", Gather::warp},
};

}  // namespace

std::span<const OpcodeRow> mma_opcodes() { return mma_table; }

}  // namespace lw::emulator
