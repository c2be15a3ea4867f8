#include <lanewise/validators/discovery/anchors.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <set>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/ptx_atoms/packing.hpp>

namespace lw::validators::detail {

namespace {

/// For each output bit, the bit of the data that lands there, or -1. A trial is `head` and then the data, and trial j
/// sets the bits whose number has bit j. Two more, of zeros and of ones, show which outputs are written at all.
std::vector<int> trace_bits(Executor& executor, const Harness& harness, std::span<const Word> head, int& trial_count) {
  const int data_bits = 32 * (harness.setup().input_words - static_cast<int>(head.size()));
  const int coded = digits(data_bits);
  std::vector<Word> trials;
  for (int trial = 0; trial < coded + 2; ++trial) {
    trials.insert(trials.end(), head.begin(), head.end());
    for (int bit = 0; bit < data_bits; ++bit) {
      if (bit % 32 == 0) trials.push_back(0);
      if (trial > coded || has_digit(bit, trial)) trials.back() |= Word{1} << bit % 32;
    }
  }
  trial_count += coded + 2;
  const std::vector<Word> out = executor.run(harness, trials).words;
  const int words = harness.setup().output_words;
  std::vector<int> sources(std::size_t{32} * words);
  for (int bit = 0; bit < 32 * words; ++bit) {
    int code = 0;
    for (int trial = 0; trial < coded + 2; ++trial) {
      code |= static_cast<int>(out[trial * words + bit / 32] >> bit % 32 & 1) << trial;
    }
    sources[bit] = code >> coded == 0b10 ? code % (1 << coded) : -1;
  }
  return sources;
}

/// Each lane supplies the address of the row of memory that has its own number.
std::vector<int> trace_move(Executor& executor, const Form& form, int& trials) {
  std::vector<Word> addresses(warp_lanes);
  for (int lane = 0; lane < warp_lanes; ++lane) addresses[lane] = lane * chunk_bytes;
  return trace_bits(executor, *harnesses_for({form, {}, layouts_of(form)}).front(), addresses, trials);
}

}  // namespace

std::vector<Coord> in_memory(const Places& places, std::span<const int> sources, int line_bits, int element_bits) {
  std::vector<Coord> elements(places.size());
  for (int i = 0; i < places.size(); ++i) {
    const int source = sources[std::size_t{1} * i * places.bits()];
    if (source < 0 || source % line_bits % element_bits != 0) {
      const auto [lane, reg, slot] = places.place(i);
      throw NoLayout(fmt::format("lane {}, register {}, slot {} is not a copy of any one element.", lane, reg, slot));
    }
    elements[i] = {source / line_bits, source % line_bits / element_bits};
  }
  return elements;
}

namespace {

class F64AnchorHarness final : public Harness {
 public:
  explicit F64AnchorHarness(Operand operand)
      : Harness({.form = parse_form("m8n8k4.f64"),
                 .kernel = f64_anchor_kernel(),
                 .choice = {.branch = static_cast<int>(operand)},
                 .input_words = 2 * warp_lanes,
                 .output_words = 2 * warp_lanes}),
        operand_(operand) {}

  void generate(InputClass /*inputs*/, support::Random& random, std::span<Word> trial) const override {
    random.fill(trial);
  }

  void expect(std::span<const Word> trial, std::span<Word> out) const override {
    layout_of(setup().form, operand_).each([&](Place place, Coord at) {
      const std::ptrdiff_t element =
          operand_ == Operand::a ? at.row * f64_anchor_line + at.col : at.col * f64_anchor_line + at.row;
      std::copy_n(trial.begin() + 2 * element, 2, out.begin() + std::ptrdiff_t{2} * place.lane);
    });
  }

 private:
  Operand operand_;
};

Anchor load_anchor(Executor& executor, int element_bits, Operand operand, int& trials) {
  const bool is_f64 = element_bits == 64;
  const int line_bits = is_f64 ? f64_anchor_line * element_bits : row_bits;
  const Places tile({Role::a, 8, line_bits / element_bits, element_bits});
  const std::vector<int> sources = is_f64 ? trace_bits(executor, F64AnchorHarness(operand), {}, trials)
                                          : trace_move(executor, parse_form("ldmatrix.m8n8.x1.b16"), trials);
  const char* const by = is_f64 ? "wmma.load" : "ldmatrix";
  return {by, tile.fit(in_memory(tile, sources, line_bits, element_bits), by)};
}

}  // namespace

KernelCode f64_anchor_kernel() { return {"discovery/anchor_kernel.cuh", "load_f64_anchor"}; }

std::optional<Anchor> find_anchor(Executor& executor, const Form& form, Operand operand, int& trials) {
  if (uses_quad_pairs(form)) return std::nullopt;
  try {
    return load_anchor(executor, geometry(form, operand).bits, operand, trials);
  } catch (const CannotRun&) {
    return std::nullopt;
  }
}

namespace {

// A matrix move's layouts.

std::vector<int> inverse(std::span<const int> sources, int size) {
  std::vector<int> destinations(size, -1);
  for (int bit = 0; bit < std::ssize(sources); ++bit) {
    if (sources[bit] >= 0 && sources[bit] < size) destinations[sources[bit]] = bit;
  }
  return destinations;
}

}  // namespace

void probe_matrix_move(Executor& executor, const Form& form, LayoutFinding& finding) {
  const Places places(geometry(form, Operand::d));
  std::vector<int> sources = trace_move(executor, form, finding.trials);
  FormLayouts layouts;
  std::vector<Coord> elements;
  if (form.family == Family::movmatrix) {
    layouts[Operand::a] = load_anchor(executor, places.bits(), Operand::a, finding.trials).tile;
    elements = in_memory(places, sources, places.size() * places.bits(), places.bits());
    for (Coord& at : elements) at = layouts[Operand::a](places.place(at.col));
    finding.anchors = {"The source's rows and columns are those of the memory that ldmatrix loads it from."};
  } else {
    if (form.family == Family::stmatrix) sources = inverse(sources, places.size() * places.bits());
    elements = in_memory(places, sources, row_bits, stored_bits(form));
    const int rows = geometry(form, Operand::d).rows;
    std::set<int> suppliers;
    for (Coord& at : elements) {
      suppliers.insert(at.row);
      at = {at.row % rows, at.col, at.row / rows};
    }
    const std::string found = fmt::format("{} lanes, from {} to {}, supply addresses", suppliers.size(),
                                          *suppliers.begin(), *suppliers.rbegin());
    const int expected = address_lanes(form).size;
    if (std::ssize(suppliers) != expected || *suppliers.rbegin() != expected - 1) {
      throw NoLayout(fmt::format("{}, but in the model the first {} do.", found, expected));
    }
    finding.anchors = {"Columns are those of shared memory.",
                       found + "; rows and matrices are numbered in their order."};
  }
  layouts[Operand::d] = places.fit(elements, "D");
  finding.layouts = layouts;
}

}  // namespace lw::validators::detail
