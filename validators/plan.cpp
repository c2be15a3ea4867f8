#include <lanewise/validators/plan.hpp>

namespace lw::validators {
namespace {

/// Outputs to compare in one run. Each wgmma type has many widths, which together reach what one mma form gets.
std::size_t elements_wanted(const Form& form, Level level, bool first_variant) {
  if (level == Level::quick) return first_variant && form.family == Family::mma ? 8192 : 2048;
  if (!first_variant) return std::size_t{1} << 14;
  return std::size_t{1} << (form.family == Family::wgmma ? 16 : 20);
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

}  // namespace lw::validators
