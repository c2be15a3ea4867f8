#include <lanewise/reference/evaluator.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reference/multiply.hpp>

namespace lw::reference {
namespace {

void require_issuable(const Form& form, const Issue& issue) {
  const auto refuse = [&](const std::string& reason) { throw BadInput(spelling(form) + " " + reason + "."); };
  const int selector = issue.immediates.selector;
  if (selector < 0 || selector >= selector_count(form)) {
    refuse(selector_count(form) == 1
               ? fmt::format("takes only the sparsity selector 0, not {}", selector)
               : fmt::format("takes a sparsity selector from 0 to {}, not {}", selector_count(form) - 1, selector));
  }
  if (!takes(form, issue.immediates)) refuse("does not take these negations or scale selectors");
  if (reads_b_from_shared(form) && !issue.b) refuse("needs a descriptor for B");
  if (!traits(form).sums_in_place && !issue.accumulate) refuse("always adds C; only wgmma can leave it out");
}

}  // namespace

Model model_for(const Form& form, Arch arch) { return {form, numerics_for(form, arch), layouts_of(form)}; }

Image& RawOperands::operator[](Operand operand) { return detail::member_for(*this, operand); }
const Image& RawOperands::operator[](Operand operand) const { return detail::member_for(*this, operand); }

Issue plain_issue(const Form& form, const Immediates& immediates) {
  Issue issue{.immediates = immediates};
  if (reads_b_from_shared(form)) {
    const Extent size = extent(form, Operand::b);
    const SharedTile tile =
        shared_tile(size.rows, size.cols, form.b, order_of(Major::k, Operand::b)).swizzled(chunk_bytes);
    issue.b = SharedSource{descriptor_of(tile, Operand::b), Major::k};
  }
  return issue;
}

Evaluator::Evaluator(const Model& model, const Issue& issue) : model_(model), issue_(issue) {
  require_usable(model.form, model.numerics);
  require_issuable(model.form, issue);
  const FormLayouts layouts = with_selectors(model.layouts, model.form, issue.immediates);
  for (int i = 0; i < operand_count; ++i) {
    const auto operand = static_cast<Operand>(i);
    const std::optional<SharedSource> source = operand == Operand::a   ? issue.a
                                               : operand == Operand::b ? issue.b
                                                                       : std::nullopt;
    placements_[i] =
        source ? Placement(model.form, operand, *source) : Placement(model.form, operand, layouts[operand]);
  }
}

bool Evaluator::in_shared(Operand operand) const {
  return (operand == Operand::a && issue_.a) || (operand == Operand::b && issue_.b);
}

std::size_t Evaluator::shared_words() const {
  const auto words = [&](Operand operand) { return in_shared(operand) ? placement(operand).words() : 0; };
  return std::max(words(Operand::a), words(Operand::b));
}

Matrices Evaluator::unpack(const RawOperands& raw) const {
  Matrices operands;
  for (const Operand operand : input_operands) {
    if (operand == Operand::c && raw.c.empty()) continue;
    operands[operand] = placement(operand).unpack(in_shared(operand) ? raw.shared : raw[operand]);
  }
  return operands;
}

RawOperands Evaluator::pack(const Matrices& operands) const {
  RawOperands raw;
  pack(operands, raw);
  return raw;
}

void Evaluator::pack(const Matrices& operands, RawOperands& raw) const {
  for (const Operand operand : input_operands) {
    Image& image = in_shared(operand) ? raw.shared : raw[operand];
    image.resize(std::max(image.size(), placement(operand).words()));
    if (operand == Operand::c && operands.c.empty()) {
      std::ranges::fill(image, 0);
    } else {
      placement(operand).pack(operands[operand], image);
    }
  }
}

std::vector<Bits> Evaluator::multiply(const Matrices& operands) const {
  const auto run = [&](const Matrices& given) {
    return reference::multiply(model_.form, model_.numerics, given, issue_.immediates);
  };
  if (issue_.accumulate || operands.c.empty()) return run(operands);
  return run({operands.a, operands.b, {}, operands.metadata, operands.scale_a, operands.scale_b});
}

Image Evaluator::evaluate(const RawOperands& raw) const { return pack_d(multiply(unpack(raw))); }

}  // namespace lw::reference
