// A matrix move's layouts.
#include <fmt/core.h>
#include <set>

#include <lanewise/ptx_atoms/packing.hpp>
#include <lanewise/validators/anchors.hpp>
#include <lanewise/validators/bit_traces.hpp>
#include <lanewise/validators/layout_probes.hpp>

namespace lw::validators::detail {
namespace {

std::vector<int> inverse(std::span<const int> sources, int size) {
  std::vector<int> destinations(size, -1);
  for (int bit = 0; bit < std::ssize(sources); ++bit) {
    if (sources[bit] >= 0 && sources[bit] < size) destinations[sources[bit]] = bit;
  }
  return destinations;
}

}  // namespace

void probe_matrix_move(Executor& executor, const Form& form, formats::LayoutFinding& finding) {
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
