#include <lanewise/validators/harness/trials.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <set>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/architectures.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/validators/harness/tcgen05.hpp>

namespace lw::validators {
namespace {

std::vector<Form> thinned(const std::vector<Form>& forms) {
  const auto same_but_width = [](Form x, const Form& y) {
    x.shape.n = y.shape.n;
    return x == y;
  };
  std::vector<Form> kept;
  std::set<std::pair<int, int>> accumulator_layouts;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    const Form& form = forms[i];
    const bool between_others =
        i > 0 && i + 1 < forms.size() && same_but_width(forms[i - 1], form) && same_but_width(forms[i + 1], form);
    if (!traits(form).has_any_width || accumulator_layouts.emplace(form.shape.n, bits(form.d)).second ||
        !between_others) {
      kept.push_back(form);
    }
  }
  return kept;
}

}  // namespace

std::vector<Form> forms_matching(std::string_view pattern) {
  if (matches_only_tcgen05(pattern)) return {};
  std::vector<Form> forms;
  for (Form form : matching_forms(pattern)) {
    forms.push_back(form);
    if (!is_multiply(form) || form.rounding != Rounding::unspecified) continue;
    for (const Rounding rounding : {Rounding::rz, Rounding::rm, Rounding::rp}) {
      form.rounding = rounding;
      if (is_legal(form)) forms.push_back(form);
    }
  }
  if (forms.empty() && is_glob(pattern)) {
    throw BadInput(
        fmt::format("no form matches '{}'. A glob must match the whole form, as '*m16n8k16*' does.", pattern));
  }
  // Nothing matched, so the pattern is no legal form either, and this throws what is wrong with it.
  if (forms.empty()) forms.push_back(parse_form(pattern));
  return forms;
}

std::vector<Form> forms_to_check(std::string_view pattern, Arch arch, Level level) {
  std::vector<Form> forms = forms_matching(pattern);
  const bool has_tcgen05 = !tensor_forms_to_check(pattern, arch, level).empty();
  if (forms.empty() && has_tcgen05) return forms;
  if (forms.empty())
    throw Unavailable(fmt::format("this GPU is {}, which has no form that matches '{}'.", target_name(arch), pattern));
  const Form first = forms.front();
  std::erase_if(forms, [&](const Form& form) { return !detail::worth_offering(arch, form); });
  if (forms.empty() && !has_tcgen05) detail::refuse_on_gpu(first, arch);
  return level == Level::quick ? thinned(forms) : forms;
}

namespace {

/// Outputs to compare in one run. Each wgmma type has many widths, which together reach what one mma form gets.
std::size_t elements_wanted(const Form& form, Level level, bool first_variant) {
  if (level == Level::quick) return first_variant && form.family == Family::mma ? 8192 : 2048;
  if (!first_variant) return std::size_t{1} << 14;
  return std::size_t{1} << (traits(form).has_any_width ? 16 : 20);
}

/// Later variants only route or negate the same data, so they skip the classes that probe rounding.
bool suits_later_variants(InputClass inputs) {
  return is_one_of(inputs, InputClass::small_integers, InputClass::signed_zeros, InputClass::random_bits);
}

}  // namespace

std::vector<Run> runs_for(const Harnesses& harnesses, Level level) {
  constexpr int most_copy_trials = 64;
  std::vector<Run> runs;
  for (int variant = 0; variant < std::ssize(harnesses); ++variant) {
    const Setup& setup = harnesses[variant]->setup();
    const auto enough = ceil_div(elements_wanted(setup.form, level, variant == 0), setup.output_elements());
    const bool by_elements = is_multiply(setup.form) || (is_matrix_move(setup.form) && level == Level::full);
    const int trials = by_elements ? static_cast<int>(enough) : most_copy_trials / (level == Level::quick ? 8 : 1);
    for (const InputClass inputs : input_classes(setup.form)) {
      if (variant == 0 || suits_later_variants(inputs)) runs.push_back({variant, inputs, trials});
    }
  }
  return runs;
}

using reference::Bits;

std::vector<Word> make_trials(const Harness& harness, const Run& run, std::uint64_t seed, int first, int count) {
  const Setup& setup = harness.setup();
  const std::size_t words = setup.input_words;
  const support::Random of_run =
      support::Random(seed).fork(spelling(setup.form)).fork(run.variant).fork(static_cast<std::uint64_t>(run.inputs));
  std::vector<Word> trials(count * words);
  for (int i = 0; i < count; ++i) {
    support::Random random = of_run.fork(first + i);
    harness.generate(run.inputs, random, std::span(trials).subspan(i * words, words));
  }
  return trials;
}

void for_each_batch(const Harness& harness, const Run& run, std::uint64_t seed,
                    const std::function<void(int first, std::span<const Word> trials)>& visit) {
  constexpr int batch_words = 1 << 20;
  const int batch = std::max(1, batch_words / (harness.setup().input_words + harness.setup().output_words));
  for (int first = 0, count = 0; first < run.trials; first += count) {
    count = std::min(batch, run.trials - first);
    visit(first, make_trials(harness, run, seed, first, count));
  }
}

Bits output_element(const Setup& setup, std::span<const Word> words, std::size_t index) {
  return reference::get_bits(words, index * setup.output_element_bits, setup.output_element_bits);
}

Difference compare(const Setup& setup, std::span<const Word> expected, std::span<const Word> got) {
  const std::size_t words = std::min(expected.size(), got.size());
  Difference difference;
  if (std::ranges::equal(expected.first(words), got.first(words))) return difference;
  for (std::size_t i = 0; i < words * 32 / setup.output_element_bits; ++i) {
    if (output_element(setup, expected, i) != output_element(setup, got, i) && difference.count++ == 0) {
      difference.first = i;
    }
  }
  return difference;
}

Mismatch first_mismatch(const Harness& harness, std::span<const Word> expected, std::span<const Word> got) {
  const Setup& setup = harness.setup();
  const std::size_t index = compare(setup, expected, got).first;
  return harness.describe(index, output_element(setup, expected, index), output_element(setup, got, index));
}

}  // namespace lw::validators
