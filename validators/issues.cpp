#include <lanewise/validators/issues.hpp>

#include <fmt/format.h>
#include <algorithm>

#include <lanewise/ptx_atoms/rules.cuh>
#include <lanewise/ptx_atoms/spelling.cuh>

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

std::vector<Issue> standard_issues(const Form& form) {
  const std::vector<Branch> branches = standard_branches(form);
  std::vector<Issue> issues;
  if (form.family == Family::mma) {
    for (const Branch& branch : branches) issues.push_back({.immediates = branch.immediates});
    return issues;
  }
  for (const Branch& branch : branches) {
    issues.push_back(wgmma_issue(form, branch, chunk_bytes));
    if (!branch.a_in_shared) continue;
    for (const int swizzle_bytes : {32, 64, 128}) issues.push_back(wgmma_issue(form, branch, swizzle_bytes));
  }
  issues.push_back(wgmma_issue(form, branches[0], 128));
  issues.back().accumulate = false;
  issues.push_back(wgmma_issue(form, branches[1], 128, 3 * Descriptor::base_offset_bytes));
  return issues;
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

}  // namespace lw::validators
