#include <lanewise/validators/discovery/numerics.hpp>

#include <fmt/core.h>
#include <fmt/format.h>
#include <algorithm>
#include <list>
#include <map>
#include <tuple>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reference/architectures.hpp>
#include <lanewise/validators/discovery/dot_products.hpp>
#include <lanewise/validators/discovery/fit.hpp>
#include <lanewise/validators/harness/trials.hpp>

namespace lw::validators {

RowKind row_kind(const Form& form) { return {reference::inputs_of(form), form.d, is_sparse(form)}; }

std::string name(const RowKind& row) {
  return fmt::format("{}{} to {}", row.sparse ? "sparse " : "", name(row.inputs), name(row.result));
}

std::vector<RowKind> rows_of(std::span<const Form> forms) {
  std::vector<RowKind> rows;
  for (const Form& form : forms) {
    if (is_multiply(form) && std::ranges::count(rows, row_kind(form)) == 0) rows.push_back(row_kind(form));
  }
  std::ranges::sort(rows, {}, [](const RowKind& row) { return std::tuple(row.sparse, row.inputs, -bits(row.result)); });
  return rows;
}

Models with_rows(Models models, const FittedRows& rows) {
  std::map<std::string, reference::Numerics> fitted;
  for (const auto& [row, parameters] : rows) {
    for (const auto& [parameter, value] : parameters) reference::set_parameter(fitted[row], parameter, value);
  }
  return [models = std::move(models), fitted](const Form& form) {
    reference::Model model = models(form);
    const auto found = is_multiply(form) ? fitted.find(name(row_kind(form))) : fitted.end();
    if (found == fitted.end()) return model;
    model.numerics = reference::with_form_rounding(found->second, form);
    return model;
  };
}

namespace {

using detail::DotProbe;
using detail::Observation;
using reference::Bits;
using reference::Matrices;
using reference::Numerics;

/// One input type stands for a row, but for fp8: only e4m3 shows widening, and only e5m2 has the range to reveal it.
bool suits_probing(const Form& form) {
  if (!is_multiply(form) || form.shape.n != 8 || form.c != form.d) return false;
  if (form.a_order != Order::row || form.b_order != Order::col) return false;
  if (!is_float(form.a)) return form.a == Type::s8 && form.b == Type::s8 && form.satfinite;
  return container_bits(form) != 8 || (is_fp8(form.a) && form.b == Type::e5m2);
}

/// The longest dot products come first, and mma before wgmma.
std::vector<Form> probing_forms(const RowKind& row, Arch arch) {
  std::vector<Form> forms;
  std::ranges::copy_if(catalogue(), std::back_inserter(forms), [&](const Form& form) {
    return suits_probing(form) && row_kind(form) == row && detail::worth_offering(arch, form);
  });
  std::ranges::stable_sort(forms, {}, [](const Form& f) { return std::tuple(f.family, -f.shape.k, f.kind); });
  return forms;
}

std::string observation_text(const Observation& o, const Numerics& numerics) {
  std::string text = "C = " + reference::hex(o.form.c, o.dot.c);
  for (const reference::Product& p : o.dot.products) {
    if (p.a == 0 && p.b == 0) continue;
    text += fmt::format(", k{}: {} x {}", p.k, reference::hex(o.form.a, p.a), reference::hex(o.form.b, p.b));
  }
  return fmt::format("{}.{}: {} gave {}, not {}", name(o.form.a), name(o.form.b), text,
                     reference::hex(o.form.d, o.result),
                     reference::hex(o.form.d, reference::accumulate(o.form, numerics, o.dot)));
}

class Discovery {
 public:
  Discovery(Executor& executor, const RowKind& row, std::uint64_t seed)
      : executor_(&executor), row_(row), random_(support::Random(seed).fork(name(row))), result_{blank_check(row)} {}

  FormCheck run(const Models& models) && {
    guarded(result_, [&] {
      open_forms(models);
      for (const MultiplyHarness& harness : harnesses_) observe(harness);
      conclude(models);
    });
    return std::move(result_);
  }

 private:
  [[nodiscard]] const Form& first_form() const { return harnesses_.front().setup().form; }

  /// For each pairing of A's type and scale type, the first form that the executor runs.
  void open_forms(const Models& models) {
    std::string refusal = "this GPU has no form that can probe it";
    for (const Form& form : probing_forms(row_, executor_->arch())) {
      const auto covers = [&](const Harness& h) {
        return h.setup().form.a == form.a && h.setup().form.scale == form.scale;
      };
      if (std::ranges::any_of(harnesses_, covers)) continue;
      const MultiplyHarness& harness = harnesses_.emplace_back(models(form), reference::plain_issue(form));
      try {
        run_logical(*executor_, harness, std::vector{reference::zero_matrices(form)});
      } catch (const CannotRun& error) {
        refusal = error.what();
        harnesses_.pop_back();
      }
    }
    if (harnesses_.empty()) throw CannotRun(refusal);
  }

  std::vector<Matrices> random_trials(const MultiplyHarness& harness, InputClass inputs) {
    const std::size_t elements = 4096 / harnesses_.size();
    std::vector<Matrices> trials(std::max<std::size_t>(8, elements / harness.setup().output_elements()));
    std::ranges::generate(trials, [&] { return generate(harness.setup().form, inputs, random_); });
    return trials;
  }

  struct Asked {
    const MultiplyHarness* harness;
    std::vector<Matrices> trials;
    std::vector<std::vector<Bits>> answers;
  };

  /// Where the model is in doubt, it keeps the answers, to see later whether they repeat.
  std::vector<std::vector<Bits>> ask(const MultiplyHarness& harness, std::span<const Matrices> trials) {
    std::vector<std::vector<Bits>> answers = run_logical(*executor_, harness, trials);
    if (!doubt().empty()) asked_.push_back({&harness, {trials.begin(), trials.end()}, answers});
    return answers;
  }

  [[nodiscard]] std::string doubt() const { return doubt_about(first_form(), executor_->arch()); }

  /// Keeps the diagonal of each D.
  void record(const MultiplyHarness& harness, std::span<const Matrices> trials, bool simple) {
    const Form& form = harness.setup().form;
    const auto answers = ask(harness, trials);
    for (std::size_t trial = 0; trial < trials.size(); ++trial) {
      for (int i = 0; i < detail::probes_in_a_trial; ++i) {
        seen_.all.push_back({form, dot_product(form, trials[trial], {i, i}), answers[trial][i * form.shape.n + i]});
        if (simple) seen_.simple.push_back(seen_.all.back());
      }
    }
  }

  void probe(const MultiplyHarness& harness, DotProbe kind, std::size_t count, bool simple = false) {
    std::vector<Matrices> trials(count);
    std::ranges::generate(trials, [&] { return detail::craft(harness.setup().form, kind, random_); });
    record(harness, trials, simple);
  }

  void observe(const MultiplyHarness& harness) {
    const Form& form = harness.setup().form;
    if (is_float(form.a)) {
      const std::size_t share = ceil_div(std::size_t{32}, harnesses_.size());
      probe(harness, DotProbe::survivor, share, true);
      probe(harness, DotProbe::remainder, share, true);
      probe(harness, DotProbe::survivor, share);
      probe(harness, DotProbe::widening, share);
      probe(harness, DotProbe::floor, std::max<std::size_t>(64, 3 * share));
      if (reference::has_nan(form.a)) probe(harness, DotProbe::specials, 16);
    }
    for (const InputClass inputs : input_classes(form)) record(harness, random_trials(harness, inputs), false);
  }

  /// Runs each trial again, one place on, and so as a rule on another SM.
  bool repeats(Asked asked) {
    asked.trials.insert(asked.trials.begin(), Matrices(asked.trials.front()));
    const auto again = run_logical(*executor_, *asked.harness, asked.trials);
    return std::ranges::equal(asked.answers, std::span(again).subspan(1));
  }

  bool repeats(const MultiplyHarness& harness) {
    const std::vector<Matrices> trials = random_trials(harness, InputClass::random_bits);
    return repeats({&harness, trials, run_logical(*executor_, harness, trials)});
  }

  /// Public recordings pin a row down, but for its floor and for whether a group of zeros aligns. Only those of Turing
  /// and sm_120 hold special values.
  [[nodiscard]] bool differs_only_where_unrecorded(Numerics believed, const Numerics& found) const {
    if (reference::basis_for(first_form(), executor_->arch()) != reference::Basis::public_recordings) return false;
    believed.exponent_floor = found.exponent_floor;
    if (!is_one_of(executor_->arch().sm, 75, 120)) {
      believed.nan = found.nan;
      believed.overflow = found.overflow;
      believed.keeps_negative_zero = found.keeps_negative_zero;
    }
    if (found.aligning_groups == reference::AligningGroups::all) believed.aligning_groups = found.aligning_groups;
    return detail::explains(believed, seen_.all);
  }

  /// Compares every element of fresh trials. Some of those that differ become observations.
  bool predicts(const Numerics& numerics) {
    const std::size_t most_observations = seen_.all.size() + 256;
    result_.check.elements = result_.check.wrong_elements = 0;
    result_.check.elements_by_inputs.clear();
    for (const MultiplyHarness& harness : harnesses_) {
      const Form& form = harness.setup().form;
      const auto [matrices, rows, cols] = reference::extent(form, Operand::d);
      for (const InputClass inputs : input_classes(form)) {
        const std::vector<Matrices> trials = random_trials(harness, inputs);
        const auto answers = ask(harness, trials);
        for (std::size_t trial = 0; trial < trials.size(); ++trial) {
          const std::vector<Bits> predicted = reference::multiply(form, numerics, trials[trial]);
          result_.check.elements += predicted.size();
          result_.check.elements_by_inputs[name(inputs)] += predicted.size();
          for (int i = 0; i < matrices * rows * cols; ++i) {
            if (predicted[i] == answers[trial][i]) continue;
            ++result_.check.wrong_elements;
            if (seen_.all.size() == most_observations) continue;
            const Coord at{i / cols % rows, i % cols, i / cols / rows};
            seen_.all.push_back({form, dot_product(form, trials[trial], at), answers[trial][i]});
          }
        }
      }
    }
    return result_.check.wrong_elements == 0;
  }

  /// Data that refutes a fit joins the next one, so a fit always ends on data that it has not seen.
  Numerics fit(NumericsFinding& finding) {
    constexpr int most_fits = 3;
    std::vector<Numerics> hints;
    for (const Arch arch : known_archs) {
      const Numerics known = reference::numerics_for(first_form(), arch);
      if (std::ranges::count(hints, known) == 0) hints.push_back(known);
    }
    for (int fits = 1;; ++fits) {
      const detail::Fit fit = detail::fit_numerics(seen_, hints);
      finding.from_known_row = fit.from_hint;
      finding.consistent = fit.missed.empty() && predicts(fit.numerics);
      if (finding.consistent || !fit.missed.empty() || fits == most_fits) return fit.numerics;
    }
  }

  /// The cause of a failure goes on with the simplest observations that `numerics` does not explain.
  void refute(const char* kind, const std::string& cause, const Numerics& numerics) {
    constexpr std::size_t most_shown = 6;
    std::vector<std::string> missed;
    for (const Observation& o : seen_.all) {
      if (!detail::explains(numerics, {&o, 1})) missed.push_back(observation_text(o, numerics));
    }
    std::ranges::stable_sort(missed, {}, &std::string::size);
    Failure& failure =
        fail(result_.check, kind,
             fmt::format("{} That misses {} of {} dot products.", cause, missed.size(), seen_.all.size()));
    missed.resize(std::min(missed.size(), most_shown));
    failure.shrunk = missed;
  }

  void conclude(const Models& models) {
    NumericsFinding& finding = result_.numerics.emplace(NumericsFinding{name(row_)});
    for (const Harness& harness : harnesses_) finding.forms.push_back(spelling(harness.setup().form));
    result_.check.variants = static_cast<int>(harnesses_.size());
    if (!repeats(harnesses_.front()))
      return void(fail(result_.check, failure_kind::intermittent, "the same inputs gave different answers."));

    const Numerics numerics = fit(finding);
    finding.parameters = detail::found_parameters(numerics, seen_.all);
    if (!finding.consistent && !doubt().empty() &&
        std::ranges::all_of(asked_, [&](const Asked& asked) { return repeats(asked); })) {
      finding.unknown = true;
      return skip_as_unknown(result_.check, doubt() + ", and its answers repeat but fit no parameters");
    }
    if (!finding.consistent) {
      return refute(failure_kind::unexplained,
                    fmt::format("no parameters explain its answers, so the GPU is faulty or does what the model cannot "
                                "express. The nearest are: {}.",
                                describe(numerics)),
                    numerics);
    }
    std::vector<Numerics> confirmed{numerics};
    const auto is_alike = [&](const Numerics& row) {
      if (std::ranges::count(confirmed, row) == 0 && !detail::explains(row, seen_.all)) return false;
      confirmed.push_back(row);
      return true;
    };
    for (const Arch arch : known_archs) {
      if (supports(arch, first_form()) && is_alike(reference::numerics_for(first_form(), arch))) {
        finding.matches.emplace_back(reference::architecture_name(arch));
      }
    }
    const Numerics believed = models(first_form()).numerics;
    if (!reference::is_known(executor_->arch()) || is_alike(believed)) return;
    if (!doubt().empty() || differs_only_where_unrecorded(believed, numerics)) {
      finding.unknown = true;
      const std::string why = doubt().empty() ? "it differs from the model only where no recording decides" : doubt();
      return skip_as_unknown(result_.check, why + ", so its forms are held to the row that was fitted");
    }
    refute(failure_kind::rounding,
           fmt::format("the GPU does this: {}. The model of its architecture has: {}.", describe(numerics),
                       describe(believed)),
           believed);
  }

  Executor* executor_;
  RowKind row_;
  support::Random random_;
  FormCheck result_;
  std::list<MultiplyHarness> harnesses_;
  detail::Observations seen_;
  std::vector<Asked> asked_;
};

}  // namespace

void skip_as_unknown(Check& check, const std::string& reason) {
  check.status = Status::skipped;
  check.unknown = true;
  check.reason = "not known to lanewise: " + reason;
  check.failure.reset();
}

Check blank_check(const RowKind& row) {
  return {.name = "numerics of " + name(row), .kind = check_kind::numerics, .group = check_kind::numerics};
}

FormCheck discover_numerics(Executor& executor, const RowKind& row, const Models& models, std::uint64_t seed) {
  return Discovery(executor, row, seed).run(models);
}

std::string doubt_about(const Form& form, Arch arch) {
  if (!is_multiply(form)) return {};
  if (reference::is_emulated(form, arch))
    return "the compiler builds this from other instructions, in a way of its own";
  // An integer sum has only one answer, and an unknown architecture is held to nothing but itself.
  const bool guessed = is_float(form.a) && reference::is_known(arch) &&
                       reference::basis_for(form, arch) < reference::Basis::public_recordings;
  return guessed ? "no recording shows how this architecture rounds it" : "";
}

void excuse_unknown_arithmetic(Check& check, const Form& form, Arch arch) {
  if (!check.failure || check.failure->kind != failure_kind::rounding) return;
  if (const std::string doubt = doubt_about(form, arch); !doubt.empty())
    skip_as_unknown(check, doubt + "; exact sums are right, and every SM rounds alike");
}

FittedRows rows_to_adopt(std::vector<NumericsFinding> findings, Arch arch) {
  if (reference::is_known(arch)) std::erase_if(findings, [](const auto& finding) { return !finding.unknown; });
  return fitted_rows(findings);
}

}  // namespace lw::validators
