// From what users type to forms, with errors that say what to type instead.
#pragma once

#include <fnmatch.h>
#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/parse.cuh>

namespace lw {

namespace detail {

/// How unlike two forms are. People rarely mistake the family or the input type, so those weigh most.
inline double distance(const Form& x, const Form& y) {
  const auto ratio = [](int p, int q) { return p > 0 && q > 0 ? std::min(2.0, std::abs(std::log2(1.0 * p / q))) : 0; };
  const auto types = [](Type p, Type q) { return p == q || p == Type::none ? 0 : bits(p) == bits(q) ? 1.25 : 2; };
  double sum = x.family == y.family ? 0 : is_multiply(x) && is_multiply(y) ? 4 : 20;
  sum += ratio(x.shape.m, y.shape.m) + ratio(x.shape.n, y.shape.n) + ratio(x.shape.k, y.shape.k);
  sum += types(x.a, y.a) + types(x.b, y.b) + (x.a == Type::none ? 0 : (types(x.d, y.d) + types(x.c, y.c)) / 4);
  sum += ratio(x.count, y.count) + (is_sparse(x) != is_sparse(y) ? 1.5 : 0);
  for (const bool differs :
       {x.a_order != y.a_order, x.b_order != y.b_order, x.sparsity != y.sparsity, x.satfinite != y.satfinite,
        x.bit_op != y.bit_op, x.kind != y.kind, x.scale != y.scale, x.scale_vec != y.scale_vec, x.trans != y.trans,
        x.packing != y.packing, x.cache != y.cache, x.cache_hint != y.cache_hint, x.prefetch_bytes != y.prefetch_bytes,
        x.direction != y.direction, x.tensor_rank != y.tensor_rank, x.multicast != y.multicast,
        x.barrier_op != y.barrier_op, x.to_own_block != y.to_own_block}) {
    sum += differs ? 0.5 : 0;
  }
  return sum;
}

/// What `text` says once the qualifiers that mean nothing are dropped.
inline Form best_reading(std::string text) {
  for (;;) {
    const ParsedForm parsed = try_parse(text.data(), static_cast<int>(text.size()));
    if (parsed.broken != Rule::spelling || text.empty()) return parsed.form;
    text.erase(std::max(0, parsed.qualifier_start - 1), parsed.qualifier_size + 1);
  }
}

}  // namespace detail

/// The legal forms most like `form`, nearest first.
inline std::vector<Form> nearest_forms(const Form& form, std::optional<Arch> arch = {}, std::size_t count = 3) {
  std::vector<std::pair<double, const Form*>> ranked;
  for (const Form& other : catalogue()) {
    if (!arch || supports(*arch, other)) ranked.emplace_back(detail::distance(form, other), &other);
  }
  count = std::min(count, ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + static_cast<std::ptrdiff_t>(count));
  std::vector<Form> nearest;
  nearest.reserve(count);
  for (std::size_t i = 0; i < count; ++i) nearest.push_back(*ranked[i].second);
  return nearest;
}

namespace detail {
inline std::string suggestions(const Form& form, std::optional<Arch> arch = {}) {
  std::string text = " The nearest legal forms are:";
  for (const Form& near : nearest_forms(form, arch)) text += "\n  " + spelling(near);
  return text;
}
}  // namespace detail

/// The legal form that `text` names. Otherwise throws the broken rule and the nearest legal forms.
inline Form parse_form(std::string_view text) {
  if (text.size() > Text::capacity) throw BadInput("that is too long for a form; `lanewise list` shows them all.");
  const ParsedForm parsed = try_parse(text.data(), static_cast<int>(text.size()));
  if (parsed.broken == Rule::none) return parsed.form;
  const std::string reason =
      parsed.broken == Rule::spelling
          ? "'" + std::string(text.substr(parsed.qualifier_start, parsed.qualifier_size)) + "' does not belong there"
          : sentence(parsed.broken);
  throw BadInput("'" + std::string(text) + "' is not a form: " + reason + "." +
                 detail::suggestions(detail::best_reading(std::string(text))));
}

/// Why `arch` does not take `form`, as a clause.
inline std::string unsupported_reason(const Form& form, Arch arch) {
  return "it needs " + target_name(first_arch(form)) + (outlives_first_arch(form) ? " or later" : "") + ", not " +
         target_name(arch);
}

inline void require_support(const Form& form, Arch arch) {
  if (supports(arch, form)) return;
  throw BadInput(spelling(form) + " is not legal on that target: " + unsupported_reason(form, arch) + "." +
                 detail::suggestions(form, arch));
}

inline bool is_glob(std::string_view pattern) { return pattern.find_first_of("*?[") != std::string_view::npos; }

/// A glob must match all of `text`, and any other pattern a part of it.
inline bool matches_pattern(const char* text, std::string_view pattern) {
  if (is_glob(pattern)) return fnmatch(std::string(pattern).c_str(), text, 0) == 0;
  return std::string_view(text).find(pattern) != std::string_view::npos;
}

/// The forms whose spelling holds `pattern`, a substring or a glob; failing those, the one that it names.
inline std::vector<Form> matching_forms(std::string_view pattern, std::optional<Arch> arch = {}) {
  std::vector<Form> forms;
  for (const Form& form : catalogue()) {
    if (matches_pattern(spell(form).chars, pattern)) forms.push_back(form);
  }
  if (forms.empty() && pattern.size() <= Text::capacity) {
    const ParsedForm parsed = try_parse(pattern.data(), static_cast<int>(pattern.size()));
    if (parsed.broken == Rule::none) forms.push_back(parsed.form);
  }
  if (arch) std::erase_if(forms, [&](const Form& form) { return !supports(*arch, form); });
  return forms;
}

}  // namespace lw
