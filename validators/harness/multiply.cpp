#include <lanewise/validators/harness/multiply.hpp>

#include <fmt/format.h>
#include <algorithm>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/rules.cuh>
#include <lanewise/ptx_atoms/spelling.cuh>
#include <lanewise/reference/numbers.hpp>

namespace lw::validators {
namespace {

using reference::Issue;
using reference::SharedSource;

/// Lays an operand out as a GEMM would, in whole swizzled slabs from `base`, and moves `base` past it. Where a slab
/// holds several steps of k, the descriptor points at the last.
SharedSource place(const Form& form, Operand operand, Major major, int swizzle_bytes, int& base) {
  const bool is_a = operand == Operand::a;
  const Type type = element_type(form, operand);
  const reference::Extent size = reference::extent(form, operand);
  const int mn = is_a ? size.rows : size.cols;
  const int k = is_a ? size.cols : size.rows;
  const int slab = swizzle_bytes * 8 / bits(type);
  const int tile_k = major == Major::k ? round_up(k, slab) : k;
  const int tile_mn = major == Major::k ? mn : round_up(mn, slab);
  const Order order = order_of(major, operand);
  const SharedTile tile =
      shared_tile(is_a ? tile_mn : tile_k, is_a ? tile_k : tile_mn, type, order).swizzled(swizzle_bytes);
  Descriptor descriptor = descriptor_of(tile, operand, base, is_a ? col(tile_k - k) : row(tile_k - k));
  descriptor.base_offset = base_offset_of(base);
  base += round_up(tile.bytes(), shared_alignment);
  return {descriptor, major};
}

Issue wgmma_issue(const Form& form, const Branch& branch, int swizzle_bytes, int base = 0) {
  Issue issue{.immediates = branch.immediates};
  issue.b = place(form, Operand::b, branch.b_major, swizzle_bytes, base);
  if (branch.a_in_shared) issue.a = place(form, Operand::a, branch.a_major, swizzle_bytes, base);
  return issue;
}

std::string describe(const char* operand, const SharedSource& source) {
  const Descriptor& descriptor = source.descriptor;
  std::string text = fmt::format("{} {}-major", operand, source.major == Major::k ? "K" : "MN");
  if (descriptor.swizzle_bytes > chunk_bytes) text += fmt::format(" under the {}B swizzle", descriptor.swizzle_bytes);
  if (descriptor.base_offset != 0) text += fmt::format(" with base offset {}", descriptor.base_offset);
  return text;
}

}  // namespace

std::vector<Branch> standard_branches(const Form& form) {
  std::vector<Branch> branches;
  if (form.family == Family::mma) {
    for (int i = 0; i < (is_block_scaled(form) ? ScaleSelector::b_threads : selector_count(form)); ++i) {
      Immediates immediates{.selector = i % selector_count(form)};
      if (is_block_scaled(form)) {
        immediates.scale_a = {i * scales_per_row(form) % ScaleSelector::bytes, i % ScaleSelector::a_threads};
        immediates.scale_b = {i * 3 * scales_per_row(form) % ScaleSelector::bytes, i};
      }
      branches.push_back({immediates});
    }
    return branches;
  }
  const int last_selector = selector_count(form) - 1;
  const bool negates = can_negate(form);
  branches.emplace_back();
  branches.push_back({{.selector = last_selector, .negate_a = negates}, true});
  if (can_transpose(form)) branches.push_back({{.negate_a = true, .negate_b = true}, true, Major::mn, Major::mn});
  if (negates) {
    branches.push_back({.immediates = {.selector = last_selector, .negate_b = true},
                        .b_major = can_transpose(form) ? Major::mn : Major::k});
  }
  return branches;
}

std::vector<Issue> standard_variants(const Form& form) {
  const std::vector<Branch> branches = standard_branches(form);
  std::vector<Issue> variants;
  if (form.family == Family::mma) {
    for (const Branch& branch : branches) variants.push_back({.immediates = branch.immediates});
    return variants;
  }
  for (const Branch& branch : branches) {
    variants.push_back(wgmma_issue(form, branch, chunk_bytes));
    if (!branch.a_in_shared) continue;
    for (const int swizzle_bytes : {32, 64, 128}) variants.push_back(wgmma_issue(form, branch, swizzle_bytes));
  }
  variants.push_back(wgmma_issue(form, branches[0], 128));
  variants.back().accumulate = false;
  variants.push_back(wgmma_issue(form, branches[1], 128, 3 * Descriptor::base_offset_bytes));
  return variants;
}

Branch branch_of(const Issue& issue) {
  return {issue.immediates, issue.a.has_value(), issue.a ? issue.a->major : Major::k,
          issue.b ? issue.b->major : Major::k};
}

std::string branch_expression(const Branch& branch) {
  const Immediates& i = branch.immediates;
  const auto selector = [](ScaleSelector scale) {
    return fmt::format("{{.byte = {}, .thread = {}}}", scale.byte, scale.thread);
  };
  return fmt::format(
      "Branch{{.immediates = {{.selector = {}, .negate_a = {}, .negate_b = {}, .scale_a = {}, .scale_b = {}}}, "
      ".a_in_shared = {}, .a_major = Major::{}, .b_major = Major::{}}}",
      i.selector, i.negate_a, i.negate_b, selector(i.scale_a), selector(i.scale_b), branch.a_in_shared,
      name(branch.a_major), name(branch.b_major));
}

std::string describe(const Form& form, const Issue& issue) {
  const Immediates& i = issue.immediates;
  std::vector<std::string> parts;
  if (issue.b) {
    parts.push_back(issue.a ? describe("A", *issue.a) : "A in registers");
    parts.push_back(describe("B", *issue.b));
  }
  if (is_sparse(form)) parts.push_back(fmt::format("selector {}", i.selector));
  if (is_block_scaled(form)) {
    parts.push_back(fmt::format("scale selectors {{{}, {}}} and {{{}, {}}}", i.scale_a.byte, i.scale_a.thread,
                                i.scale_b.byte, i.scale_b.thread));
  }
  if (i.negate_a) parts.emplace_back("A negated");
  if (i.negate_b) parts.emplace_back("B negated");
  if (!issue.accumulate) parts.emplace_back("scale-d 0");
  return fmt::format("{}", fmt::join(parts, ", "));
}

namespace {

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
          .label = validators::describe(form, issue),
          .kernel = {"harness/multiply_kernel.cuh", call + ">"},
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

void MultiplyHarness::generate(InputClass inputs, support::Random& random, std::span<Word> trial) const {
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

Mismatch MultiplyHarness::describe(std::size_t index, reference::Bits expected, reference::Bits got) const {
  return describe_register(evaluator_.model().layouts[Operand::d], index, expected, got);
}

Harnesses detail::multiply_harnesses(const reference::Model& model) {
  Harnesses harnesses;
  for (const Issue& issue : standard_variants(model.form)) {
    harnesses.push_back(std::make_unique<MultiplyHarness>(model, issue));
  }
  return harnesses;
}

}  // namespace lw::validators
