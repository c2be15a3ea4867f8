#include <lanewise/render/index_arithmetic.hpp>

#include <fmt/format.h>
#include <array>
#include <bit>

namespace lw::render {
namespace {

struct NamedAxis {
  const char* name;
  const Axis* axis;
};

std::array<NamedAxis, 3> axes(const Layout& layout) {
  return {{{"lane", &layout.lane}, {"reg", &layout.reg}, {"slot", &layout.slot}}};
}

/// `count` bits of an index, from bit `first` up, times `factor`.
std::string term(NamedAxis index, int first, int count, int factor) {
  std::string text = index.name;
  if (first > 0) text += fmt::format(" / {}", 1 << first);
  if (first + count < index.axis->bits) text += fmt::format(" % {}", 1 << count);
  return factor == 1 ? text : fmt::format("{} * {}", text, factor);
}

std::string expression(const Layout& layout, int Coord::* component) {
  std::vector<std::string> terms;
  int bits_used = 0;
  bool overlap = false;
  for (const NamedAxis index : axes(layout)) {
    const auto offset = [&](int bit) { return index.axis->basis[bit].*component; };
    for (int first = 0, count = 1; first < index.axis->bits; first += count, count = 1) {
      const int factor = offset(first);
      if (factor == 0) continue;
      const bool can_run = std::has_single_bit(static_cast<unsigned>(factor));
      while (can_run && first + count < index.axis->bits && offset(first + count) == factor << count) ++count;
      const int bits = factor * ((1 << count) - 1);
      overlap = overlap || (bits_used & bits) != 0;
      bits_used |= bits;
      terms.push_back(term(index, first, count, factor));
    }
  }
  if (terms.empty()) return "0";
  // XOR is addition wherever the terms share no bit.
  return overlap ? fmt::format("({})", fmt::join(terms, ") ^ (")) : fmt::format("{}", fmt::join(terms, " + "));
}

}  // namespace

std::vector<Formula> index_arithmetic(const Layout& layout) {
  std::vector<Formula> formulas{{"row", expression(layout, &Coord::row)}, {"col", expression(layout, &Coord::col)}};
  if (std::string which = expression(layout, &Coord::matrix); which != "0") formulas.push_back({"matrix", which});
  std::vector<std::string> conditions;
  for (const auto [name, axis] : axes(layout)) {
    const int mask = axis->selector_mask();
    if (mask != 0) conditions.push_back(fmt::format("({} & {}) == {}", name, mask, axis->selected));
  }
  if (!conditions.empty()) formulas.push_back({"holds", fmt::format("{}", fmt::join(conditions, " && "))});
  return formulas;
}

std::vector<std::string> declarations(const std::vector<Formula>& formulas) {
  std::vector<std::string> lines;
  lines.reserve(formulas.size());
  for (const auto& [name, expression] : formulas) {
    lines.push_back(fmt::format("const {} {} = {};", name == "holds" ? "bool" : "int", name, expression));
  }
  return lines;
}

}  // namespace lw::render
