#include <lanewise/debug/judge/terms.hpp>

#include <algorithm>
#include <cctype>

namespace lw::debug {

std::optional<Operands> declared_product(const emulator::Run& run, bool has_beta) {
  const auto find = [&](std::string_view upper) {
    const int exact = buffer_named(run.buffers, upper);
    const int index = exact >= 0 ? exact : buffer_named(run.buffers, lower_case(upper));
    return index >= 0 && !run.buffers[index].is_inferred() ? index : -1;
  };
  Operands operands{find("A"), find("B"), find("C"), find("D")};
  if (operands.a < 0 || operands.b < 0 || std::max(operands.c, operands.d) < 0) return std::nullopt;
  if (operands.d < 0) operands.d = operands.c;
  if (operands.c < 0 && has_beta) operands.c = operands.d;
  // Only the name D makes an output of a buffer that is left alone while another is stored to.
  const auto is_stored = [](const emulator::Stores& one) { return !one.sites.empty(); };
  if (run.buffers[operands.d].name != "D" && !is_stored(run.stores[operands.d]) &&
      std::ranges::any_of(run.stores, is_stored))
    return std::nullopt;
  if (operands.c == operands.d && run.buffers[operands.d].is_output) operands.c = -1;
  return operands;
}

int buffer_named(std::span<const emulator::Buffer> buffers, std::string_view name) {
  const auto found = std::ranges::find(buffers, name, &emulator::Buffer::name);
  return found == buffers.end() ? -1 : static_cast<int>(found - buffers.begin());
}

std::string lower_case(std::string_view name) {
  std::string lower(name);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

using emulator::Node;
using emulator::Origin;
namespace origin = emulator::origin;

emulator::ValueReading stored_value(const emulator::Run& run, int buffer, std::size_t index) {
  const emulator::Buffer& holder = run.buffers[buffer];
  if (holder.type.bits < 8) return {};
  const int size = holder.type.bits / 8;
  return run.provenance.read(&run.stores[buffer].origins[index * size], size, holder.get(index),
                             run.provenance.buffer_type(buffer));
}

Site store_site(const emulator::Run& run, int buffer, std::size_t index) {
  const emulator::StoreSites& sites = run.stores[buffer].sites;
  return sites.empty() ? emulator::no_site : sites[index * run.buffers[buffer].type.bits / 8];
}

DeclaredProduct::DeclaredProduct(const emulator::Program& code, const emulator::Run& ended, const Operands& operands,
                                 const Intent& intent)
    : program(code),
      run(ended),
      a(operands.a),
      b(operands.b),
      c(intent.beta == 0 ? -1 : operands.c),
      d(operands.d),
      alpha(intent.alpha),
      beta(intent.beta) {}

Site DeclaredProduct::stored_at(int row, int col) const { return store_site(run, d, buffer(d).index(row, col)); }

Element DeclaredProduct::element(Origin value, int position) const {
  return element_of(run.provenance, run.buffers, value, position);
}

void DeclaredProduct::add_product(TracedTerm term, Origin x, Origin y, int x_position, int y_position) {
  const Element first = element(x, x_position);
  const Element second = element(y, y_position);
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
  const emulator::ValueReading reading = stored_value(run, d, buffer(d).index(row, col));
  sum_.followed = alpha != 0;
  sum_.sparse = false;
  sum_.faulty = origin::is_faulty(reading.value) || reading.mistaken != Type::none;
  open_.assign(1, reading.value);
  // A value that is added to itself again and again would unfold without end.
  for (std::int64_t budget = 1024 + 256LL * buffer(a).cols; !open_.empty() && sum_.followed; --budget) {
    const Origin value = open_.back();
    open_.pop_back();
    if (origin::is_input(value)) sum_.addends.push_back(element(value));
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
        if (const Element scaled = element(node.a);
            node.b == origin::constant && (alpha || beta) && (!scaled || scaled.buffer == c)) {
          open_.push_back(node.a);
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
