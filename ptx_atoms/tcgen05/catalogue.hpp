// Every legal tcgen05 form, found by offering candidates to the rules; and from what users type to those forms.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/alternatives.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/ptx_atoms/tcgen05/parse.cuh>

namespace lw::tcgen05 {

/// The opcode.
inline std::string spelling(const Form& form) { return spell(form).chars; }
/// The opcode, and then an mma's shape and types.
inline std::string full_name(const Form& form) { return spell_with_product(form).chars; }

namespace detail {

using lw::detail::values_of;
using lw::detail::vary;

inline void keep_legal(std::vector<Form>& forms) {
  std::erase_if(forms, [](const Form& form) { return !is_legal(form); });
}

/// Every combination of the qualifiers that `op` has. `prune` may drop some partway, before they multiply.
template <class Prune>
std::vector<Form> candidates(Op op, Prune prune) {
  std::vector<Form> forms{{.op = op}};
  const auto either = [&](auto... fields) { (vary(forms, fields, {false, true}), ...); };
  if (op == Op::mma) either(&Form::weight_stationary, &Form::sparse);
  if (needs_group(op)) vary(forms, &Form::cta_group, {1, 2});
  if (op == Op::mma) {
    vary(forms, &Form::kind, values_of<Kind>());
    either(&Form::block_scale);
    vary(forms, &Form::scales, values_of<Scales>());
    prune(forms);
    either(&Form::shifts_a);
    vary(forms, &Form::collector, values_of<Collector>());
    vary(forms, &Form::reuse, values_of<Reuse>());
  } else if (is_one_of(op, Op::ld, Op::st)) {
    vary(forms, &Form::patch, values_of<Patch>());
    vary(forms, &Form::count, lw::detail::sizes_up_to(2 * most_registers));
    prune(forms);
    vary(forms, &Form::reduction, values_of<Reduction>());
    vary(forms, &Form::reduced, values_of<Reduced>());
    either(&Form::absolute, &Form::passes_nan, &Form::packs);
  } else if (op == Op::cp) {
    vary(forms, &Form::patch, values_of<Patch>());
    vary(forms, &Form::spread, values_of<Spread>());
    vary(forms, &Form::packing, values_of<Packing>());
  } else if (op == Op::tensor_copy) {
    vary(forms, &Form::four_rows, values_of<FourRows>());
    vary(forms, &Form::cta_group, {0, 1, 2});
    either(&Form::to_own_block, &Form::multicast, &Form::cache_hint);
  } else if (is_one_of(op, Op::commit, Op::try_cancel)) {
    either(&Form::multicast);
  }
  return forms;
}

}  // namespace detail

/// Every legal opcode, by instruction. An mma stands once, without a product.
inline const std::vector<Form>& catalogue() {
  static const std::vector<Form> forms = [] {
    std::vector<Form> legal;
    for (const Op op : detail::values_of<Op>())
      std::ranges::copy_if(detail::candidates(op, detail::keep_legal), std::back_inserter(legal), is_legal);
    return legal;
  }();
  return forms;
}

/// The targets that the catalogue is held to.
inline constexpr std::array<Arch, 4> known_archs{{{100}, {103}, {110}, {120}}};

inline std::vector<std::string> target_names(const Form& form) {
  std::vector<std::string> names;
  for (const Arch arch : known_archs) {
    if (supports(arch, form)) names.push_back(target_name(arch));
  }
  return names;
}

/// Where the user names none: the first that takes a legal form.
inline Arch default_arch(const Form& form) {
  return *std::ranges::find_if(known_archs, [&](Arch arch) { return supports(arch, form); });
}

inline void require_support(const Form& form, Arch arch) {
  if (supports(arch, form)) return;
  throw BadInput(full_name(form) + " is not legal on that target: it needs " + alternatives(target_names(form)) +
                 ", not " + target_name(arch) + ".");
}

/// Whether `text` is meant for this catalogue and not for lw::catalogue, though it may be misspelt.
inline bool is_meant(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  return text.starts_with("tcgen05") || text.starts_with("clusterlaunchcontrol") ||
         (text.starts_with(name(Op::tensor_copy)) && (has("cta_group") || has("gather4") || has("scatter4")));
}

/// The legal form that `text` names. Otherwise throws the broken rule.
inline Form parse_form(std::string_view text) {
  if (text.size() > Text::capacity) throw BadInput("that is too long for a form; `lanewise list tcgen05` shows them.");
  const ParsedForm parsed = try_parse(text.data(), static_cast<int>(text.size()));
  if (parsed.broken == Rule::none) return parsed.form;
  const std::string start = "'" + std::string(text) + "' is not a form: ";
  if (parsed.broken != Rule::spelling) throw BadInput(start + sentence(parsed.broken) + ".");
  if (parsed.qualifier_start == 0) throw BadInput(start + "it names no instruction that `lanewise list --all` shows.");
  throw BadInput(start + "'" + std::string(text.substr(parsed.qualifier_start, parsed.qualifier_size)) +
                 "' does not belong there, as `lanewise list " + name(parsed.form.op) + "` shows.");
}

/// The same for an mma that has its shape and types.
inline Form parse_multiply(std::string_view text) {
  const std::string_view start = text.substr(0, Text::capacity);
  const ParsedForm parsed = try_parse(start.data(), static_cast<int>(start.size()));
  const Product& product = parsed.form.product;
  if (parsed.broken == Rule::spelling || (product.shape != Shape{} && product.a != Type::none)) return parse_form(text);
  throw BadInput("'" + std::string(text) +
                 "' is not a tcgen05.mma with its shape and types; give one such as tcgen05.mma.m128n64k16.bf16.");
}

/// The `full_name` of the mma that `pattern` names with its shape and types, or else `pattern`.
inline std::string canonical_pattern(std::string_view pattern) {
  if (pattern.size() > Text::capacity) return std::string(pattern);
  const ParsedForm parsed = try_parse(pattern.data(), static_cast<int>(pattern.size()));
  return parsed.broken == Rule::none && has_product(parsed.form) ? full_name(parsed.form) : std::string(pattern);
}

/// Throws the rule that an mma breaks under these options, if any.
inline void require_options(const Form& form, const Options& options) {
  if (const Rule rule = broken_rule(form, options); rule != Rule::none)
    throw BadInput(full_name(form) + " cannot be issued so: " + sentence(rule) + ".");
}

/// The opcodes whose spelling holds `pattern`, a substring or a glob; failing those, the one that it names.
inline std::vector<Form> matching_forms(std::string_view pattern) {
  std::vector<Form> forms;
  for (const Form& form : catalogue()) {
    if (pattern.empty() || matches_pattern(spell(form).chars, pattern)) forms.push_back(form);
  }
  if (forms.empty() && is_meant(pattern) && !is_glob(pattern)) forms.push_back(parse_form(pattern));
  return forms;
}

}  // namespace lw::tcgen05
