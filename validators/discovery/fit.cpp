#include <lanewise/validators/discovery/fit.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::validators::detail {
namespace {

using reference::Bits;
using reference::Numerics;
using reference::Scheme;
using Values = std::vector<std::string>;
using Seen = std::span<const Observation>;

Values range(int least, int most) {
  Values values;
  for (int value = least; value <= most; ++value) values.push_back(std::to_string(value));
  return values;
}

/// The NaNs that came out most often. One of them is what the GPU makes when it has none to pass on.
Values common_nans(Seen seen) {
  std::map<Bits, int> counts;
  for (const Observation& o : seen) {
    if (std::isnan(reference::decode(o.form.d, o.result))) ++counts[o.result];
  }
  Values values;
  while (!counts.empty() && values.size() < 4) {
    const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    values.push_back(fmt::format("{:#x}", most->first));
    counts.erase(most);
  }
  return values;
}

int most_products(Seen seen) {
  int most = 0;
  for (const Observation& o : seen) most = std::max(most, stored_k(o.form));
  return most;
}

int lowest_floor(Type result) { return reference::least_exponent(result) - reference::most_alignment_bits - 1; }

struct Choices {
  Values values;
  bool ordered = false;  ///< Whether the values that explain anything lie side by side.
};

Choices choices(std::string_view name, Seen seen) {
  const Form& form = seen.front().form;
  if (name == "block_size") return {range(1, most_products(seen)), true};
  if (name == "alignment_bits") return {range(4, reference::most_alignment_bits), true};
  if (name == "exponent_floor") return {range(lowest_floor(form.d), reference::least_exponent(form.d) + 20), true};
  if (name == "result_bits") return {range(4, info(form.d).fraction_bits), true};
  if (name == "nan") return {common_nans(seen)};
  if (name == "interleave") return {{"0", "1", "2", "4", "8"}};
  if (name == "group_size") return {{"1", "2", "4", "8", "16"}};
  // Each search keeps to the scheme that it starts from.
  if (name == "scheme") return {};
  Values words = reference::parameter_values(name);
  if (name == "rounding") words.erase(words.begin() + static_cast<int>(Rounding::unspecified));
  return {words};
}

Numerics with(Numerics numerics, std::string_view name, std::string_view value) {
  reference::set_parameter(numerics, name, value);
  return numerics;
}

bool usable(const Numerics& numerics, const Form& form) {
  try {
    reference::require_usable(form, numerics);
    return true;
  } catch (const BadInput&) {
    return false;
  }
}

bool gives(const Numerics& numerics, const Observation& o) {
  return reference::accumulate(o.form, numerics, o.dot) == o.result;
}

/// Stops counting at `limit`.
Fit judge(const Numerics& numerics, Seen seen, std::size_t limit = SIZE_MAX) {
  Fit fit{numerics};
  for (std::size_t i = 0; i < seen.size() && fit.missed.size() < limit; ++i) {
    if (!gives(numerics, seen[i])) fit.missed.push_back(i);
  }
  return fit;
}

std::vector<Numerics> variations(const Numerics& numerics, const Group& group, Seen seen) {
  std::vector<Numerics> all{numerics};
  for (const std::string_view name : group) {
    const Values values = choices(name, seen).values;
    if (values.empty()) continue;
    std::vector<Numerics> next;
    for (const Numerics& base : all) {
      for (const std::string& value : values) next.push_back(with(base, name, value));
    }
    all = std::move(next);
  }
  if (group.front() != "alignment_bits" || numerics.exponent_floor == lowest_floor(seen.front().form.d)) return all;
  // The tiniest sums show only the floor less the alignment, so that the two must be able to move together.
  for (Numerics moved : std::vector(all)) {
    moved.exponent_floor += moved.alignment_bits - numerics.alignment_bits;
    all.push_back(moved);
  }
  return all;
}

/// Most candidates mend nothing, which a few of the misses show at little cost.
bool mends_any(const Numerics& candidate, const Fit& fit, Seen seen) {
  constexpr std::size_t most_tried = 24;
  for (std::size_t i = 0; i < fit.missed.size(); i += ceil_div(fit.missed.size(), most_tried)) {
    if (gives(candidate, seen[fit.missed[i]])) return true;
  }
  return false;
}

/// Takes the best values of each group in turn, until none improves.
Fit descend(const Numerics& start, Seen seen) {
  const Form& form = seen.front().form;
  const std::vector<Group> groups = groups_of(start, form);
  Fit best = judge(start, seen);
  for (std::size_t turn = 0, idle = 0; idle < groups.size() && !best.missed.empty(); ++turn, ++idle) {
    for (const Numerics& candidate : variations(best.numerics, groups[turn % groups.size()], seen)) {
      if (!usable(candidate, form) || !mends_any(candidate, best, seen)) continue;
      Fit fit = judge(candidate, seen, best.missed.size());
      if (fit.missed.size() == best.missed.size()) continue;
      best = std::move(fit);
      idle = 0;
    }
  }
  return best;
}

/// Adds about `count` of the observations that `indices` name. They go first, where they refute candidates soonest.
void add_some(std::vector<Observation>& to, Seen seen, std::span<const std::size_t> indices, std::size_t count) {
  for (std::size_t i = 0; i < indices.size(); i += ceil_div(indices.size(), count))
    to.insert(to.begin(), seen[indices[i]]);
}

/// Descends on a small working set, which grows by some of what each result misses among all the observations.
Fit refine(const Numerics& start, const Observations& observations) {
  constexpr int most_rounds = 8;
  const Seen all = observations.all;
  const Fit outline = observations.simple.empty() ? Fit{start} : descend(start, observations.simple);
  Fit fit = judge(outline.numerics, all);
  if (outline.missed.size() > observations.simple.size() / 16) return fit;

  // Without a sample of what is already explained, any change that mends a miss would look good.
  std::vector<std::size_t> every(all.size());
  std::iota(every.begin(), every.end(), 0);
  std::vector<Observation> working;
  add_some(working, all, every, 384);
  for (int round = 0; round < most_rounds && !fit.missed.empty(); ++round) {
    add_some(working, all, fit.missed, 48);
    const Numerics next = descend(fit.numerics, working).numerics;
    if (next == fit.numerics) break;
    fit = judge(next, all);
  }
  return fit;
}

std::vector<Numerics> neutral_starts(Seen seen) {
  const Form& form = seen.front().form;
  if (!is_float(form.d)) return {{.scheme = Scheme::integer}};
  const Bits nan = reference::canonical_nan(form.d);
  if (form.d == Type::f64) return {{.scheme = Scheme::fma_chain, .nan = nan}};
  std::vector<Numerics> starts;
  if (form.a == Type::f16) starts.push_back({.scheme = Scheme::fma_blocks, .nan = nan});
  for (const auto join : {reference::Join::first_block, reference::Join::after}) {
    for (const int kept : {28, 16, 40}) {
      starts.push_back({.block_size = most_products(seen),
                        .alignment_bits = kept,
                        .exponent_floor = lowest_floor(form.d),
                        .c_joins = join,
                        .result_bits = std::min(kept, info(form.d).fraction_bits),
                        .nan = nan});
    }
  }
  return starts;
}

/// The values around `value` for which `alike` holds, found by bisection.
template <class Alike>
std::string interval_text(const Values& values, const std::string& value, Alike alike) {
  const auto at = std::ranges::find(values, value);
  if (at == values.end()) return "";
  const auto differs = [&](const std::string& other) { return !alike(other); };
  const auto first = at == values.begin() || differs(at[-1]) ? at : std::partition_point(values.begin(), at, differs);
  const auto end = at + 1 == values.end() || differs(at[1]) ? at + 1 : std::partition_point(at, values.end(), alike);
  if (end - first == 1) return "";
  if (first == values.begin()) return end == values.end() ? unobservable : end[-1] + " or less";
  return end == values.end() ? *first + " or more" : fmt::format("{} to {}", *first, end[-1]);
}

std::string alike_text(const Numerics& numerics, const reference::Parameter& parameter, Seen seen) {
  auto [values, ordered] = choices(parameter.name, seen);
  const auto varied = [&](const std::string& value) { return with(numerics, parameter.name, value); };
  std::erase_if(values, [&](const std::string& value) { return !usable(varied(value), seen.front().form); });
  const auto alike = [&](const std::string& value) {
    return value == parameter.value || explains(varied(value), seen);
  };
  if (ordered) return interval_text(values, parameter.value, alike);
  const bool some_differ = std::erase_if(values, [&](const std::string& value) { return !alike(value); }) != 0;
  if (values.size() <= 1) return "";
  return some_differ ? fmt::format("{}", fmt::join(values, " or ")) : unobservable;
}

}  // namespace

std::vector<Group> groups_of(const Numerics& numerics, const Form& form) {
  if (numerics.scheme == Scheme::integer) return {{"clamp", "block_size"}};
  const Group zeros{"flushes_inputs", "flushes_results", "keeps_negative_zero"};
  if (numerics.scheme == Scheme::fma_chain) return {{"rounding"}, zeros, {"nan_payload", "quiets_nan", "nan"}};
  if (numerics.scheme == Scheme::fma_blocks) return {{"block_size", "rounding"}, zeros, {"nan"}};
  return {{"result_bits", "rounding"},
          {"alignment_bits", "cut"},
          {"block_size", "c_joins", container_bits(form) == 4 ? "group_size" : "interleave"},
          {"nan", "overflow", "widens_to_f16"},
          {"exponent_floor"},
          {"aligning_groups"},
          zeros};
}

bool explains(const Numerics& numerics, Seen observations) {
  return usable(numerics, observations.front().form) && judge(numerics, observations, 1).missed.empty();
}

Fit fit_numerics(const Observations& observations, std::span<const Numerics> hints) {
  std::vector<Numerics> starts = neutral_starts(observations.all);
  const std::size_t neutral = starts.size();
  starts.insert(starts.end(), hints.begin(), hints.end());
  std::optional<Fit> best;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    Fit fit = refine(starts[i], observations);
    fit.from_hint = i >= neutral;
    if (fit.missed.empty()) return fit;
    if (!best || fit.missed.size() < best->missed.size()) best = std::move(fit);
  }
  return best.value_or(Fit{});
}

std::vector<FoundParameter> found_parameters(const Numerics& numerics, Seen observations) {
  const bool explained = explains(numerics, observations);
  std::vector<FoundParameter> found;
  for (const reference::Parameter& parameter : reference::parameters(numerics)) {
    found.push_back({parameter.name, parameter.value, explained ? alike_text(numerics, parameter, observations) : ""});
  }
  return found;
}

}  // namespace lw::validators::detail
