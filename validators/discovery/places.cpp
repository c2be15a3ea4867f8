#include <lanewise/validators/discovery/places.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/reference/numbers.hpp>
#include <lanewise/validators/harness/trials.hpp>

namespace lw::validators::detail {

std::vector<Place> Places::basis() const {
  std::vector<Place> places;
  for (int slot = 1; slot < slots; slot *= 2) places.push_back({.slot = slot});
  for (int lane = 1; lane < lanes; lane *= 2) places.push_back({.lane = lane});
  for (int reg = 1; reg < registers; reg *= 2) places.push_back({.reg = reg});
  return places;
}

Layout Places::layout(std::span<const Coord> offsets) const {
  Layout layout;
  auto offset = offsets.begin();
  for (const Place place : basis())
    (place.slot != 0 ? layout.slot : place.lane != 0 ? layout.lane : layout.reg).push(*offset++);
  layout.reg.size = registers;
  return layout;
}

Layout Places::fit(std::span<const Coord> elements, std::string_view what) const {
  std::vector<Coord> offsets;
  for (const Place place : basis()) offsets.push_back(elements[index(place)]);
  const Layout fitted = layout(offsets);
  for (int i = 0; i < size(); ++i) {
    const Place at = place(i);
    if (fitted(at) == elements[i]) continue;
    throw NoLayout(fmt::format("{}: lane {}, register {}, slot {} holds [{}][{}], where its bits alone imply [{}][{}].",
                               what, at.lane, at.reg, at.slot, elements[i].row, elements[i].col, fitted(at).row,
                               fitted(at).col));
  }
  return fitted;
}

using reference::Bits;

int first_lit(const Prober::Sums& sums) {
  const auto lit = std::ranges::find_if(sums, [](double sum) { return sum != 0; });
  return lit == sums.end() ? -1 : static_cast<int>(lit - sums.begin());
}

Prober::Prober(Executor& executor, const Form& form, const reference::Issue& issue, int& trials)
    : executor_(&executor), harness_(reference::model_for(form, executor.arch()), issue), trials_(&trials) {}

Prober::Probe Prober::blank(Bits entry) const {
  Probe probe;
  for (const Operand operand : reference::input_operands) probe[operand].resize(image_words(form(), operand));
  probe.shared.resize(harness_.evaluator().shared_words());
  std::ranges::fill(probe.metadata, static_cast<Word>(entry * (~Word{0} / reference::low_bits(metadata_bits))));
  if (!is_block_scaled(form())) return probe;
  fill_ones(probe, Operand::scale_a);
  fill_ones(probe, Operand::scale_b);
  return probe;
}

void Prober::set(Probe& probe, Operand operand, int place, Bits value) const {
  const int width = geometry(form(), operand).bits;
  reference::set_bits(probe[operand], std::size_t{1} * place * width, width, value);
}

void Prober::set_one(Probe& probe, Operand operand, int place) const {
  const Type type = element_type(form(), operand);
  set(probe, operand, place, reference::encode(type, 1) << container_shift(form(), type));
}

void Prober::fill_ones(Probe& probe, Operand operand) const {
  if (harness_.evaluator().in_shared(operand)) return paint(probe, operand, {}, [](Coord) { return true; });
  const int places = Places(geometry(form(), operand)).size();
  for (int place = 0; place < places; ++place) set_one(probe, operand, place);
}

void Prober::paint(Probe& probe, Operand operand, const Layout& layout,
                   const std::function<bool(Coord)>& chosen) const {
  if (!harness_.evaluator().in_shared(operand)) {
    const Places places(geometry(form(), operand));
    return layout.each([&](Place place, Coord at) {
      if (chosen(at)) set_one(probe, operand, places.index(place));
    });
  }
  const reference::Extent size = reference::extent(form(), operand);
  const Bits one = reference::encode(element_type(form(), operand), 1);
  std::vector<Bits> values(size.size());
  for (int i = 0; i < std::ssize(values); ++i) values[i] = chosen({i / size.cols, i % size.cols}) ? one : 0;
  harness_.evaluator().placement(operand).pack(values, probe.shared);
}

std::vector<Prober::Sums> Prober::run_plainly(std::span<const Probe> probes) {
  *trials_ += static_cast<int>(probes.size());
  std::vector<Sums> all;
  for (const reference::Image& image : run_raw(*executor_, harness_, probes)) {
    Sums& sums = all.emplace_back(harness_.setup().output_elements());
    for (std::size_t i = 0; i < sums.size(); ++i) {
      sums[i] = reference::decode(form().d, output_element(harness_.setup(), image, i));
    }
  }
  return all;
}

std::vector<Prober::Sums> Prober::run(std::span<const Probe> probes) {
  if (form().bit_op != BitOp::xor_popc) return run_plainly(probes);
  // For bits, 2ab = a + b - (a xor b).
  std::vector<Probe> parts;
  for (const Probe& probe : probes) {
    for (const Operand left_out : {Operand::a, Operand::b, Operand::c})
      std::ranges::fill(parts.emplace_back(probe)[left_out], 0);
  }
  const std::vector<Sums> sums = run_plainly(parts);
  std::vector<Sums> all;
  for (std::size_t i = 0; i < sums.size(); i += 3) {
    Sums& products = all.emplace_back(sums[i]);
    for (std::size_t j = 0; j < products.size(); ++j) products[j] = (products[j] + sums[i + 1][j] - sums[i + 2][j]) / 2;
  }
  return all;
}

}  // namespace lw::validators::detail
