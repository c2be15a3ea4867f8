#include <lanewise/debug/judge/terms.hpp>

#include <algorithm>
#include <numeric>

namespace lw::debug {

using emulator::Node;
using emulator::Origin;
namespace origin = emulator::origin;

DeclaredProduct::DeclaredProduct(const emulator::Program& code, const emulator::Run& ended, const Product& product)
    : program(code),
      run(ended),
      c(!product.c              ? -1
        : product.is_in_place() ? d
                                : own_c),
      alpha(product.alpha),
      beta(product.beta),
      is_inferred(product.is_inferred),
      is_partial(product.is_partial),
      matrices_{product.a, product.b, product.d, product.c.value_or(Matrix{})},
      overwritten_c_(matrices_[own_c]) {
  for (int i = 0; i < std::ssize(run.buffers); ++i) matrices_.push_back(Matrix::whole(run, i));
  if (product.c) overwritten_c_.view(run.stores[product.c->holder].before);
}

std::vector<std::size_t> DeclaredProduct::places() const {
  const Matrix& out = buffer(d);
  const std::size_t count = std::size_t{1} * out.rows * out.cols;
  std::vector<std::size_t> found(is_partial ? 0 : count);
  std::iota(found.begin(), found.end(), 0);
  if (!is_partial) return found;
  const std::size_t end = out.start + out.index(out.rows - 1, out.cols - 1) + 1;
  for (const emulator::Stores::Range& range : run.stores[out.holder].ranges) {
    for (std::size_t at = std::max(range.start * 8 / out.type.bits, out.start);
         at < std::min(range.end * 8 / out.type.bits, end); ++at) {
      const Element one = out.element(d, at - out.start);
      if (!out.is_padding(one)) found.push_back(std::size_t{1} * one.row * out.cols + one.col);
    }
  }
  std::ranges::sort(found);
  return found;
}

Element DeclaredProduct::addend_of(int row, int col) const {
  return c < 0 ? Element{} : Element{c, row % buffer(c).rows, col % buffer(c).cols};
}

std::uint64_t DeclaredProduct::initial_c(std::size_t index) const {
  return (buffer(c).store_site(run, index) == emulator::no_site ? buffer(c) : overwritten_c_).get(index);
}

Element DeclaredProduct::element(Origin value, int position, int preferred) const {
  value = run.provenance.source_of(value);
  if (!origin::is_input(value)) return {};
  const int from = run.provenance.buffer_of(value);
  const auto within = [&](int number) {
    const Matrix& matrix = buffer(number);
    const int width = matrix.type.bits;
    const std::size_t bit = run.provenance.offset_of(value) * 8 + (width < 8 ? position * width % 8 : 0);
    const std::size_t index = bit >> std::countr_zero(static_cast<unsigned>(width));
    if (index >= matrix.start) return matrix.element(number, index - matrix.start);
    const auto lines = static_cast<int>(ceil_div<std::size_t>(matrix.start - index, matrix.pitch));
    Element before = matrix.element(number, index + std::size_t{1} * lines * matrix.pitch - matrix.start);
    (matrix.order == Order::row ? before.row : before.col) -= lines;
    return before;
  };
  Element near;
  for (const int number : {preferred, a, b, d, own_c}) {
    if (number < 0 || holder(number) != from) continue;
    const Element one = within(number);
    if (one.row >= 0 && one.col >= 0 && !buffer(number).is_padding(one)) return one;
    if (!near) near = one;
  }
  return near ? near : within(own_c + 1 + from);
}

void DeclaredProduct::add_product(TracedTerm term, Origin x, Origin y, int x_position, int y_position) {
  const Element first = element(x, x_position, a);
  const Element second = element(y, y_position, b);
  term.swapped = first.buffer != a && second.buffer != b && (first.buffer == b || second.buffer == a);
  term.factor[0] = term.swapped ? second : first;
  term.factor[1] = term.swapped ? first : second;
  const auto is_ours = [&](Element one) { return one.buffer == a || one.buffer == b || (one && one.buffer == c); };
  if (x == origin::plain || y == origin::plain) {
    if (first || second) sum_.zeroed.push_back(term);
  } else if (is_ours(first) && is_ours(second)) {
    sum_.terms.push_back(term);
  } else if (!origin::is_faulty(x | y)) {
    sum_.followed = false;
  }
}

const Sum& DeclaredProduct::sum_at(int row, int col) {
  sum_.terms.clear();
  sum_.zeroed.clear();
  sum_.addends.clear();
  const emulator::ValueReading reading = buffer(d).stored_value(run, buffer(d).index(row, col));
  sum_.followed = alpha != 0;
  sum_.sparse = sum_.is_scaled = false;
  sum_.faulty = origin::is_faulty(reading.value) || reading.mistaken != Type::none;
  open_.assign(1, reading.value);
  // A value that is added to itself again and again would unfold without end.
  for (std::int64_t budget = std::min<std::int64_t>(1024 + 256LL * buffer(a).cols, 1 << 22);
       !open_.empty() && sum_.followed; --budget) {
    const Origin value = open_.back();
    open_.pop_back();
    if (origin::is_input(value)) sum_.addends.push_back(element(value, 0, c));
    if (budget < 0 || is_one_of(value, origin::opaque, origin::constant, origin::sign)) sum_.followed = false;
    if (!origin::is_computed(value)) continue;
    const Node& node = run.provenance.node(value);
    switch (node.kind) {
      case Node::Kind::sum:
        open_.push_back(node.b);
        [[fallthrough]];
      case Node::Kind::convert:
        open_.push_back(node.a);
        break;
      case Node::Kind::product:
        // Which constant scales a sum, or C, shows in the value.
        if (const Element scaled = element(node.a, 0, c);
            node.b == origin::constant && (alpha || beta) && (!scaled || scaled.buffer == c)) {
          open_.push_back(node.a);
          sum_.is_scaled = true;
        } else {
          add_product({.site = node.site, .node = value}, node.a, node.b, 0, 0);
        }
        open_.push_back(node.c);
        break;
      case Node::Kind::multiply: {
        const emulator::Multiply& multiply = run.provenance.multiply(node.a);
        const auto at = static_cast<int>(node.b);
        sum_.sparse |= is_sparse(multiply.form);
        for (int k = multiply.depth; k-- > 0; --budget) {
          const auto places = multiply.places(at, k);
          add_product(
              {.multiply = static_cast<int>(node.a), .element = at, .places = places, .site = node.site, .node = value},
              multiply.factors[0][places[0]], multiply.factors[1][places[1]], k, places[1] / multiply.form.shape.n);
        }
        open_.push_back(node.c);
        break;
      }
      default:
        sum_.followed = sum_.followed && origin::is_faulty(value);
    }
  }
  return sum_;
}

}  // namespace lw::debug
