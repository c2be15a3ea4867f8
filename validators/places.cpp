#include <lanewise/validators/places.hpp>

#include <fmt/core.h>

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

}  // namespace lw::validators::detail
