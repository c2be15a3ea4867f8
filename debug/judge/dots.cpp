#include <lanewise/debug/judge/dots.hpp>

#include <algorithm>
#include <climits>
#include <cmath>

#include <lanewise/ptx_atoms/split_mix.cuh>

namespace lw::debug::detail {
namespace {

namespace origin = emulator::origin;
using emulator::ElementType;
using emulator::Node;
using emulator::Origin;

constexpr int sampled_dots = 128;
constexpr int probed_results = 16;
constexpr int most_probed_nodes = 1 << 20;

Matrix flat_matrix(const emulator::Run& run, int buffer, const ElementType& type) {
  Matrix flat = Matrix::whole(run, buffer);
  flat.type = type;
  flat.rows = 1;
  flat.order = Order::row;
  flat.cols = flat.pitch = static_cast<int>(std::min<std::size_t>(flat.bytes.size() * 8 / type.bits, INT_MAX));
  return flat;
}

/// Finds which buffers one value's products and addend come from, and the types that the kernel reads them as.
class Probe {
 public:
  Probe(const emulator::Program& program, const emulator::Run& run, Origin value) : program_(program), run_(run) {
    std::vector<std::pair<Origin, Type>> open{{value, Type::none}};
    for (int visited = 0; !open.empty() && visited < most_probed_nodes; ++visited) {
      const auto [next, read_as] = open.back();
      open.pop_back();
      if (!addend) addend = input(next, read_as);
      if (!origin::is_computed(next)) continue;
      const Node node = run.provenance.node(next);
      if (node.kind == Node::Kind::multiply) take_multiply(node);
      if (node.kind == Node::Kind::product && node.b != origin::constant) take(node.a, node.b, node.type, node.type);
      const bool is_scale = node.kind == Node::Kind::product && node.b == origin::constant;
      if (is_scale || is_one_of(node.kind, Node::Kind::convert, Node::Kind::sum)) open.emplace_back(node.a, node.type);
      if (node.kind == Node::Kind::sum) open.emplace_back(node.b, node.type);
      if (is_one_of(node.kind, Node::Kind::product, Node::Kind::multiply)) open.emplace_back(node.c, node.type);
    }
  }

  std::optional<Matrix> factors[2];
  std::optional<Matrix> addend;

 private:
  [[nodiscard]] std::optional<Matrix> input(Origin value, Type read_as) const {
    const Origin source = run_.provenance.source_of(value);
    if (!origin::is_input(source)) return std::nullopt;
    std::optional<ElementType> type = ElementType::named(name(read_as == Type::tf32 ? Type::f32 : read_as));
    while (value != source) {
      const Node step = run_.provenance.node(value);
      const emulator::Scalar& from = program_.code[step.site].source_type;
      if (step.kind == Node::Kind::convert) type = ElementType::named(from.is_float() ? name(from.format) : "");
      value = step.a | step.b;
    }
    // Words of any type serve to store narrower ones, so a buffer's own type counts only if it is a narrow float.
    const int buffer = run_.provenance.buffer_of(source);
    const ElementType& own = run_.buffers[buffer].type;
    const bool is_known = is_float(run_.provenance.buffer_type(buffer));
    if (!type && own.name == ElementType{}.name) return std::nullopt;
    return flat_matrix(run_, buffer, is_known || !type ? own : *type);
  }

  void take(Origin x, Origin y, Type x_type, Type y_type) {
    if (factors[0] && factors[1]) return;
    factors[0] = input(x, x_type);
    factors[1] = input(y, y_type);
  }

  void take_multiply(const Node& node) {
    const emulator::Multiply& multiply = run_.provenance.multiply(node.a);
    for (int k = 0; k < multiply.depth && !is_sparse(multiply.form); ++k) {
      const auto places = multiply.places(static_cast<int>(node.b), k);
      take(multiply.factors[0][places[0]], multiply.factors[1][places[1]], multiply.form.a, multiply.form.b);
    }
  }

  const emulator::Program& program_;
  const emulator::Run& run_;
};

/// One result as alpha x `products` + beta x `addend`.
struct Equation {
  double products = 0;
  double addend = 0;
  double result = 0;
  double size = 0;  ///< Of its terms, together.
};

/// A scale is mostly an f32, which the solution misses only by its own rounding.
double snapped(double scale) {
  const double narrow = static_cast<float>(scale);
  return std::abs(scale - narrow) <= 1e-10 * std::abs(scale) ? narrow : scale;
}

}  // namespace

std::optional<Product> Dots::flat_product(const emulator::Program& program, const emulator::Run& run, int buffer) {
  const emulator::Stores& stores = run.stores[buffer];
  for (std::size_t i = 0; i < probed_results && !stores.ranges.empty(); ++i) {
    const auto [start, end] = stores.ranges[i * stores.ranges.size() / probed_results];
    const Origin held = stores.origins[start + (end - start) * i / probed_results];
    if (!origin::is_computed(held)) continue;
    const Probe probe(program, run, origin::value_start(held));
    if (!probe.factors[0] || !probe.factors[1]) continue;
    const ElementType& own = run.buffers[buffer].type;
    const auto made = ElementType::named(name(run.provenance.type_of(held)));
    const bool is_known = run.provenance.buffer_type(buffer) != Type::none;
    if (!made && own.name == ElementType{}.name) continue;
    if (stores.ranges.back().end * 8 / (is_known || !made ? own : *made).bits > INT_MAX) break;
    const bool is_swapped = probe.factors[0]->holder > probe.factors[1]->holder;
    return Product{.a = *probe.factors[is_swapped ? 1 : 0],
                   .b = *probe.factors[is_swapped ? 0 : 1],
                   .d = flat_matrix(run, buffer, is_known || !made ? own : *made),
                   .c = probe.addend,
                   .alpha = 1};
  }
  return std::nullopt;
}

Dots::Dots(const emulator::Program& program, const emulator::Run& run, const Product& flat)
    : flat_(program, run, flat) {
  const std::int64_t width = flat.d.type.bits;
  for (const auto [start, end] : run.stores[flat.d.holder].ranges) {
    const Dot::Pair run_of{ceil_div<std::int64_t>(start * 8, width), static_cast<std::int64_t>(end * 8 / width) - 1};
    if (run_of[1] < run_of[0]) continue;
    runs_.push_back(run_of);
    ends_.push_back(size() + run_of[1] - run_of[0] + 1);
  }
}

std::optional<Dot> Dots::operator[](std::int64_t number) {
  const std::size_t run = std::ranges::upper_bound(ends_, number) - ends_.begin();
  Dot dot{.place = runs_[run][1] - (ends_[run] - 1 - number), .least = {INT_MAX, INT_MAX}};
  const Sum& sum = flat_.sum_at(0, static_cast<int>(dot.place));
  faulty_ += sum.faulty ? 1 : 0;
  if (!sum.followed || sum.faulty) return std::nullopt;
  for (const TracedTerm& term : sum.terms) {
    if (term.factor[0].buffer != flat_.a || term.factor[1].buffer != flat_.b) continue;
    dot.terms.push_back({term.factor[0].col, term.factor[1].col});
    for (const int side : {0, 1}) dot.least[side] = std::min(dot.least[side], dot.terms.back()[side]);
  }
  for (const Element addend : sum.addends) {
    const std::int64_t offset = addend.buffer == flat_.c ? addend.col : -1;
    if (std::ranges::count(dot.addends, offset) == 0 && dot.addends.size() < 2) dot.addends.push_back(offset);
  }
  dot.is_scaled = sum.is_scaled;
  return dot.terms.empty() ? std::nullopt : std::optional(std::move(dot));
}

std::vector<Dot> Dots::sample() {
  std::vector<std::int64_t> numbers{0, size() - 1};
  for (std::int64_t i = 0; i < std::min<std::int64_t>(sampled_dots, size()); ++i)
    numbers.push_back(size() <= sampled_dots ? i : split_mix_scramble(i * split_mix_step + 1) % size());
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  std::vector<Dot> dots;
  faulty_ = 0;
  for (const std::int64_t number : numbers) {
    if (auto dot = (*this)[number]) dots.push_back(std::move(*dot));
  }
  // Values that there was no room to follow say nothing either way.
  const bool are_enough = flat_.run.provenance.is_full() || 4 * (std::ssize(dots) + faulty_) >= std::ssize(numbers);
  return are_enough ? dots : std::vector<Dot>();
}

void Dots::fit_scales(std::span<const Dot> dots, Product& product) {
  if (std::ranges::none_of(dots, &Dot::is_scaled)) return;
  const auto value = [](const Matrix& of, std::int64_t index) { return of.type.decode(of.get(index)); };
  std::vector<Equation> equations;
  for (const Dot& dot : dots) {
    Equation one{.result = flat_.buffer(flat_.d).shadow(flat_.run, dot.place).exact};
    for (const Dot::Pair& term : dot.terms) {
      const double made = value(flat_.buffer(flat_.a), term[0]) * value(flat_.buffer(flat_.b), term[1]);
      one.products += made;
      one.size += std::abs(made);
    }
    if (product.c && !dot.addends.empty()) one.addend = product.c->type.decode(flat_.initial_c(dot.addends[0]));
    if (std::isfinite(one.products + one.addend + one.result)) equations.push_back(one);
  }
  product.alpha = 1;
  product.beta = 1;
  product.knows_scales = false;
  std::ptrdiff_t most = 0;
  for (std::size_t i = 0; i < equations.size(); ++i) {
    const Equation& x = equations[i];
    const Equation& y = equations[(i + 1) % equations.size()];
    const double determinant = x.products * y.addend - y.products * x.addend;
    const bool is_solved = std::abs(determinant) > 1e-2 * std::abs(x.products * y.addend);
    const bool has_products = std::abs(x.products) > 1e-3 * x.size;
    const double beta = is_solved                       ? (x.products * y.result - y.products * x.result) / determinant
                        : has_products || x.addend == 0 ? 1
                                                        : x.result / x.addend;
    const double alpha = is_solved      ? (x.result * y.addend - y.result * x.addend) / determinant
                         : has_products ? (x.result - beta * x.addend) / x.products
                                        : 1;
    const std::ptrdiff_t agreeing = std::ranges::count_if(equations, [&](const Equation& one) {
      return std::abs(alpha * one.products + beta * one.addend - one.result) <=
             1e-9 * (std::abs(alpha) * one.size + std::abs(beta * one.addend));
    });
    if (agreeing <= most || alpha == 0) continue;
    most = agreeing;
    product.alpha = snapped(alpha);
    product.beta = snapped(beta);
    product.knows_scales = is_solved || (has_products && !product.c);
  }
}

}  // namespace lw::debug::detail
