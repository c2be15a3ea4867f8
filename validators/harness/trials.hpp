// Which forms a level checks, and with which trials.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/ptx_atoms/targets.cuh>
#include <lanewise/reference/architectures.hpp>
#include <lanewise/validators/harness/harness.hpp>

namespace lw::validators {

enum class Level : unsigned char { quick, full };
inline constexpr Level levels[] = {Level::quick, Level::full};

constexpr const char* name(Level level) { return level == Level::quick ? "quick" : "full"; }

/// The forms that match `pattern` and are worth offering to `arch`: its legal ones, or for an architecture that
/// lanewise does not know, all of them, which leaves the choice to the compiler. `quick` keeps one wgmma for each
/// layout, and each type's narrowest and widest. Throws BadInput if nothing matches, and Unavailable if nothing that
/// matches runs on `arch`.
std::vector<Form> forms_to_check(std::string_view pattern, Arch arch, Level level);

/// The forms that match, and the f64 ones again with each directed rounding. Throws BadInput if there are none, not
/// even of tcgen05.
std::vector<Form> forms_matching(std::string_view pattern);

/// The trials of one input class through one harness.
struct Run {
  int variant = 0;
  InputClass inputs = InputClass::random_bits;
  int trials = 0;
};

std::vector<Run> runs_for(const Harnesses& harnesses, Level level);

/// `count` trials of `run`, from number `first` on. Each depends on the seed, the form, the run and its number alone.
std::vector<Word> make_trials(const Harness& harness, const Run& run, std::uint64_t seed, int first, int count);

/// Calls `visit(first, trials)` on pieces small enough that memory stays bounded however long the run is.
void for_each_batch(const Harness& harness, const Run& run, std::uint64_t seed,
                    const std::function<void(int first, std::span<const Word> trials)>& visit);

/// Output element number `index`.
reference::Bits output_element(const Setup& setup, std::span<const Word> words, std::size_t index);

struct Difference {
  std::size_t count = 0;
  std::size_t first = 0;  ///< As an index of `output_element`.
};

/// Over the words that both have.
Difference compare(const Setup& setup, std::span<const Word> expected, std::span<const Word> got);

/// The first wrong element of one trial that has any.
Mismatch first_mismatch(const Harness& harness, std::span<const Word> expected, std::span<const Word> got);

/// Trial number `index` of `words`, which holds `words_each` for each.
inline std::span<const Word> trial_at(std::span<const Word> words, std::size_t index, std::size_t words_each) {
  return words.subspan(index * words_each, words_each);
}

}  // namespace lw::validators

namespace lw::validators::detail {

/// An architecture that lanewise does not know is offered every form, which leaves the choice to the compiler.
inline bool worth_offering(Arch arch, const Form& form) { return !reference::is_known(arch) || supports(arch, form); }

/// For a GPU of architecture `arch`, which does not take `form`.
[[noreturn]] inline void refuse_on_gpu(const Form& form, Arch arch) {
  throw Unavailable("this GPU cannot run " + spelling(form) + ": " + unsupported_reason(form, arch) + ".");
}

}  // namespace lw::validators::detail
