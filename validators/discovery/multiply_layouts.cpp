// A multiply's layouts. An anchor numbers one column and one row of A, and one row of B; probes carry those numbers to
// every other place, one binary digit a trial.
#include <fmt/core.h>
#include <algorithm>

#include <lanewise/validators/discovery/anchors.hpp>
#include <lanewise/validators/discovery/places.hpp>
#include <lanewise/validators/harness/multiply.hpp>

namespace lw::validators::detail {
namespace {

using Probe = Prober::Probe;
using Field = int Coord::*;

Operand other(Operand operand) { return operand == Operand::a ? Operand::b : Operand::a; }
/// The index that an operand shares with D.
Field outer(Operand operand) { return operand == Operand::a ? &Coord::row : &Coord::col; }
Field inner(Operand operand) { return outer(other(operand)); }

Coord along(Field field, int offset) {
  Coord at;
  at.*field = offset;
  return at;
}

/// The number whose digit j is set if `sums[j]` lights anything.
int read_number(std::span<const Prober::Sums> sums) {
  int number = 0;
  for (std::size_t digit = 0; digit < sums.size(); ++digit) number |= first_lit(sums[digit]) < 0 ? 0 : 1 << digit;
  return number;
}

/// For each of D's places, the number whose digit j is set if `sums[j]` lights it.
std::vector<int> read_numbers(std::span<const Prober::Sums> sums, int places) {
  std::vector<int> numbers(places);
  for (std::size_t digit = 0; digit < sums.size(); ++digit) {
    for (int i = 0; i < places; ++i) numbers[i] |= sums[digit][i] == 0 ? 0 : 1 << digit;
  }
  return numbers;
}

class MultiplyProbes {
 public:
  MultiplyProbes(Executor& executor, const Form& form, LayoutFinding& finding)
      : executor_(&executor),
        form_(form),
        finding_(&finding),
        prober_(executor, form, reference::plain_issue(form), finding.trials),
        d_(geometry(form, Operand::d)) {}

  FormLayouts run(const FormLayouts& names) {
    if (may_read_a_from_shared(form_)) {
      const std::vector<reference::Issue> variants = standard_variants(form_);
      const auto from_shared = std::ranges::find_if(variants, [](const auto& issue) { return issue.a.has_value(); });
      Prober shared(*executor_, form_, *from_shared, finding_->trials);
      finding_->anchors = {"Rows, columns and k are those of A and B in shared memory, read through descriptors."};
      find_d(shared);
    } else {
      for (const Operand operand : {Operand::a, Operand::b}) numbering_[operand] = number(operand, names[operand]);
      find_d(prober_);
      found_[Operand::b] = find_input(Operand::b, numbering_[Operand::a]);
    }
    found_[Operand::a] = find_input(Operand::a, found_[Operand::b]);
    find_c();
    return found_;
  }

 private:
  /// Which index each basis place moves along, told by what it meets: that needs no numbers.
  std::vector<Field> directions(Operand operand) {
    const Places places(geometry(form_, operand));
    std::vector<Place> basis = places.basis();
    basis.emplace_back();
    std::vector<Probe> probes;
    for (const Place place : basis) {
      Probe hot = prober_.blank();
      prober_.set_one(hot, operand, places.index(place));
      prober_.set_one(probes.emplace_back(hot), other(operand), 0);
      prober_.fill_ones(probes.emplace_back(hot), other(operand));
    }
    const std::vector<Prober::Sums> sums = prober_.run(probes);
    std::vector<Field> fields;
    for (std::size_t i = 0; i + 2 < sums.size(); i += 2) {
      // In a sparse form, half of B meets nothing.
      const bool same_line = sums[i + 1] == sums.back() || first_lit(sums[i + 1]) < 0;
      fields.push_back(first_lit(sums[i]) >= 0 ? outer(operand) : same_line ? inner(operand) : &Coord::matrix);
    }
    return fields;
  }

  /// What the anchor says of each basis place of the first register, if it agrees with the directions.
  std::vector<Coord> anchored_offsets(Operand operand, std::span<const Place> basis, std::span<const Field> fields) {
    const char* const what = operand == Operand::a ? "A's rows and k" : "B's columns";
    const std::optional<Anchor> anchor = find_anchor(*executor_, form_, operand, finding_->trials);
    std::vector<Coord> offsets(basis.size());
    if (!anchor) {
      finding_->anchors.push_back(
          fmt::format("No other instruction loads this fragment, so nothing anchors {}.", what));
      return offsets;
    }
    for (std::size_t i = 0; i < basis.size() && basis[i].reg == 0; ++i) {
      const Coord in_tile = anchor->tile(basis[i]);
      offsets[i] = along(outer(operand), in_tile.row) ^ along(inner(operand), in_tile.col);
      if (offsets[i] == along(fields[i], offsets[i].*fields[i])) continue;
      finding_->anchors.push_back(
          fmt::format("What {} loads does not suit this multiply, so nothing anchors {}.", anchor->by, what));
      return std::vector<Coord>(basis.size());
    }
    finding_->anchors.push_back(
        fmt::format("{} within a register are those of the memory that {} loads it from.", what, anchor->by));
    return offsets;
  }

  /// Gives each basis place that the anchor leaves open an offset that is still free. Often only one is.
  Layout number(Operand operand, const Layout& names) {
    const Places places(geometry(form_, operand));
    const std::vector<Place> basis = places.basis();
    const std::vector<Field> fields = directions(operand);
    std::vector<Coord> offsets = anchored_offsets(operand, basis, fields);
    for (const Field field : {outer(operand), inner(operand), &Coord::matrix}) {
      std::vector<Coord> free;
      for (int digit = 0; digit < std::ranges::count(fields, field); ++digit) {
        if (std::ranges::count(offsets, along(field, 1 << digit)) == 0) free.push_back(along(field, 1 << digit));
      }
      if (free.size() > 1 && (operand == Operand::a || field == outer(operand))) note_free(operand, field, free);
      for (const bool by_name : {true, false}) {
        for (std::size_t i = 0; i < basis.size(); ++i) {
          const auto pick = by_name ? std::ranges::find(free, names(basis[i])) : free.begin();
          if (fields[i] != field || offsets[i] != Coord{} || pick == free.end()) continue;
          offsets[i] = *pick;
          free.erase(pick);
        }
      }
    }
    return places.layout(offsets);
  }

  void note_free(Operand operand, Field field, std::span<const Coord> free) {
    const char* const index = field == &Coord::matrix   ? "the matrix"
                              : field == inner(operand) ? "k"
                              : field == &Coord::row    ? "the row"
                                                        : "the column";
    finding_->up_to_relabelling = true;
    finding_->anchors.push_back(
        fmt::format("Bits {} to {} of {} are verified only up to relabelling: their order is the model's.",
                    digits(free.front().*field), digits(free.back().*field), index));
  }

  /// For each of D's places, the `field` of the element of `operand`, among those at k = 0, that reaches it.
  std::vector<int> d_numbers(Prober& prober, Operand operand, Field field, int count) {
    std::vector<Probe> probes(digits(count), prober.blank());
    for (int digit = 0; digit < digits(count); ++digit) {
      prober.fill_ones(probes[digit], other(operand));
      prober.paint(probes[digit], operand, numbering_[operand],
                   [&](Coord at) { return at.*inner(operand) == 0 && has_digit(at.*field, digit); });
    }
    return read_numbers(prober.run(probes), d_.size());
  }

  void find_d(Prober& prober) {
    const std::vector<int> rows = d_numbers(prober, Operand::a, &Coord::row, form_.shape.m);
    const std::vector<int> cols = d_numbers(prober, Operand::b, &Coord::col, form_.shape.n);
    const std::vector<int> which = d_numbers(prober, Operand::a, &Coord::matrix, matrices(form_));
    std::vector<Coord> elements(d_.size());
    for (int i = 0; i < d_.size(); ++i) elements[i] = {rows[i], cols[i], which[i]};
    found_[Operand::d] = d_.fit(elements, "D");
  }

  void find_c() {
    const Places c(geometry(form_, Operand::c));
    std::vector<Probe> probes(digits(c.size()), prober_.blank());
    for (int digit = 0; digit < std::ssize(probes); ++digit) {
      for (int place = 0; place < c.size(); ++place) {
        if (has_digit(place, digit)) prober_.set_one(probes[digit], Operand::c, place);
      }
    }
    const std::vector<int> sources = read_numbers(prober_.run(probes), d_.size());
    std::vector<Coord> elements(c.size(), Coord{-1, -1});
    for (int i = 0; i < d_.size(); ++i) {
      if (sources[i] < c.size()) elements[sources[i]] = found_[Operand::d](d_.place(i));
    }
    found_[Operand::c] = c.fit(elements, "C");
  }

  /// The k of `operand` that meets `k` of the other one, when the metadata selects this half of each chunk; or -1.
  [[nodiscard]] int k_that_meets(Operand operand, int k, int half) const {
    if (!is_sparse(form_)) return k;
    const int stored = sparse_chunk(form_) / 2;
    if (operand == Operand::b) return (k / stored * 2 + half) * stored + k % stored;
    return k / stored % 2 == half ? k / stored / 2 * stored + k % stored : -1;
  }

  /// One-hot probes of each basis place. All ones in the other operand show its line of D, and coded ones its k.
  Layout find_input(Operand operand, const Layout& other_layout) {
    const Places places(geometry(form_, operand));
    const int k_digits = digits(operand == Operand::a ? stored_k(form_) : form_.shape.k);
    const std::vector<Place> basis = places.basis();
    std::vector<Coord> offsets(basis.size());
    for (int half = 0; half < (is_sparse(form_) && operand == Operand::b ? 2 : 1); ++half) {
      std::vector<Probe> partners(1 + k_digits,
                                  prober_.blank(half == 0 ? reference::lower_half : reference::upper_half));
      prober_.fill_ones(partners[0], other(operand));
      for (int digit = 0; digit < k_digits; ++digit) {
        prober_.paint(partners[1 + digit], other(operand), other_layout, [&](Coord at) {
          const int k = k_that_meets(operand, at.*inner(other(operand)), half);
          return at.*outer(other(operand)) == 0 && k >= 0 && has_digit(k, digit);
        });
      }
      for (std::size_t i = 0; i < basis.size(); ++i) {
        std::vector<Probe> probes = partners;
        for (Probe& probe : probes) prober_.set_one(probe, operand, places.index(basis[i]));
        const std::vector<Prober::Sums> sums = prober_.run(probes);
        if (first_lit(sums[0]) < 0) continue;
        offsets[i] = found_[Operand::d](d_.place(first_lit(sums[0])));
        offsets[i].*inner(operand) = read_number(std::span(sums).subspan(1));
      }
    }
    return places.layout(offsets);
  }

  Executor* executor_;
  Form form_;
  LayoutFinding* finding_;
  Prober prober_;
  Places d_;
  FormLayouts numbering_;
  FormLayouts found_;
};

/// Metadata and scale factors each govern a group of k in one line of D. Changing one entry shows which.
Layout find_side_operand(Prober& prober, const Form& form, Operand operand, const FormLayouts& layouts) {
  const bool is_metadata = operand == Operand::metadata;
  const Operand side = operand == Operand::scale_b ? Operand::b : Operand::a;
  const int group = is_metadata ? sparse_chunk(form) : form.shape.k / scales_per_row(form);
  std::vector<Probe> plain(1 + digits(form.shape.k / group), prober.blank());
  for (int i = 0; i < std::ssize(plain); ++i) {
    prober.fill_ones(plain[i], Operand::a);
    prober.paint(plain[i], Operand::b, layouts[Operand::b],
                 [&](Coord at) { return at.row % group == 0 && (i == 0 || has_digit(at.row / group, i - 1)); });
  }
  const std::vector<Prober::Sums> before = prober.run(plain);
  const Places places(geometry(form, operand));
  const auto entry_at = [&](Place place) -> std::optional<Coord> {
    std::vector<Probe> probes = plain;
    for (Probe& probe : probes)
      prober.set(probe, operand, places.index(place),
                 is_metadata ? reference::upper_half : reference::encode(form.scale, 2));
    std::vector<Prober::Sums> changes = prober.run(probes);
    for (std::size_t i = 0; i < changes.size(); ++i)
      std::ranges::transform(changes[i], before[i], changes[i].begin(), std::minus());
    if (first_lit(changes[0]) < 0) return std::nullopt;
    Coord at = layouts[Operand::d](Places(geometry(form, Operand::d)).place(first_lit(changes[0])));
    at.*inner(side) = read_number(std::span(changes).subspan(1));
    return at;
  };
  // A selector picks lanes of each quad and, for scale factors, bytes.
  constexpr int lanes = ScaleSelector::b_threads;
  for (int i = 0; i < lanes * (is_metadata ? 1 : ScaleSelector::bytes); ++i) {
    const Place origin{.lane = i % lanes, .slot = i / lanes};
    if (entry_at(origin) != Coord{}) continue;
    std::vector<Coord> offsets;
    for (const Place step : places.basis()) {
      offsets.push_back(entry_at({origin.lane ^ step.lane, step.reg, origin.slot ^ step.slot}).value_or(Coord{}));
    }
    Layout layout = places.layout(offsets);
    layout.lane.selected = origin.lane;
    layout.slot.selected = origin.slot;
    return layout;
  }
  throw NoLayout(fmt::format("no lane of the first quad holds the first entry of {}.", name(operand)));
}

}  // namespace

void probe_multiply(Executor& executor, const Form& form, const FormLayouts& names, LayoutFinding& finding) {
  finding.layouts = MultiplyProbes(executor, form, finding).run(names);
}

FormLayouts probe_side_operands(Executor& executor, const Form& form, const Immediates& immediates, FormLayouts layouts,
                                int& trials) {
  Prober prober(executor, form, reference::plain_issue(form, immediates), trials);
  for (const Operand operand : {Operand::metadata, Operand::scale_a, Operand::scale_b}) {
    if (has_operand(form, operand)) layouts[operand] = find_side_operand(prober, form, operand, layouts);
  }
  return layouts;
}

}  // namespace lw::validators::detail
