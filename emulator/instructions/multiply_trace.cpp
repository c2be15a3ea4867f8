#include <lanewise/emulator/instructions/multiply_trace.hpp>

#include <algorithm>

#include <lanewise/reference/numbers.hpp>

namespace lw::emulator {
namespace {

/// Marks the results that a faulty element of A or B reaches, and blames the buffer that the sound ones are from.
void pass_faults_on(Machine& m, const Multiply& multiply, int which, std::vector<Origin>& causes) {
  const Provenance& provenance = m.result.provenance;
  const std::vector<Origin>& factors = multiply.factors[which];

  const auto sound = std::ranges::find_if(factors, [&](Origin o) { return origin::is_input(provenance.source_of(o)); });
  for (int element = 0; element < std::ssize(causes); ++element) {
    for (int k = 0; k < multiply.depth && !origin::is_faulty(causes[element]); ++k) {
      const auto places = multiply.places(element, k);
      const Origin factor = factors[places[which]];
      const bool cancelled =
          !is_float(multiply.form.a) && multiply.factors[1 - which][places[1 - which]] == origin::plain;
      if (!origin::is_faulty(factor) || cancelled) continue;
      causes[element] = factor;
      Fault& fault = m.result.faults[provenance.node(factor).fault];
      if (fault.buffer < 0 && sound != factors.end()) fault.buffer = provenance.buffer_of(provenance.source_of(*sound));
      if (fault.related.size() < 8 && std::ranges::find(fault.related, m.site) == fault.related.end())
        fault.related.push_back(m.site);
    }
  }
}

/// Marks the results in which a buffer's padding meets a zero.
void pass_padding_on(Machine& m, const Multiply& multiply, int which, std::vector<Origin>& causes) {
  const std::vector<Origin>& others = multiply.factors[1 - which];
  if (std::ranges::find(others, origin::plain) == others.end()) return;
  for (int element = 0; element < std::ssize(causes); ++element) {
    for (int k = 0; k < multiply.depth && !origin::is_faulty(causes[element]); ++k) {
      const auto places = multiply.places(element, k);
      if (others[places[1 - which]] != origin::plain) continue;
      const Origin factor = m.unless_padding(multiply.factors[which][places[which]], 0);
      if (origin::is_faulty(factor)) causes[element] = factor;
    }
  }
}

/// The shadow of each element of D.
std::vector<Shadow> shadows_of(const Multiply& multiply, const Multiplied& values) {
  const std::vector<Shadow>& a = values.a.shadows;
  const std::vector<Shadow>& b = values.b.shadows;
  const auto has_past = [](const Shadow& one) { return one.coarsest != Type::none || !one.is_just(one.exact); };
  const bool inherits = std::ranges::any_of(a, has_past) || std::ranges::any_of(b, has_past);
  const int cols = multiply.form.shape.n;
  std::vector<Shadow> d = values.c.shadows;
  d.resize(values.d.size());
  std::vector<double> squares(cols);
  for (int first = 0; first < std::ssize(d); first += cols) {
    std::ranges::fill(squares, 0);
    Shadow* sums = &d[first];
    for (int k = 0; k < multiply.depth; ++k) {
      const auto places = multiply.places(first, k);
      const Shadow& x = a[places[0]];
      const Shadow* y = &b[places[1]];
      for (int col = 0; col < cols; ++col) {
        const double term = x.exact * y[col].exact;
        sums[col].exact += term;
        squares[col] += term * term;
        if (!inherits) continue;
        sums[col].inherit(x, y[col].exact);
        sums[col].inherit(y[col], x.exact);
      }
    }
    for (int col = 0; col < cols; ++col) {
      sums[col].note_rounding(multiply.form.d, std::sqrt(squares[col] + sums[col].exact * sums[col].exact));
      if (values.sums_are_cut) sums[col].note_type(Type::f16);
    }
  }
  return d;
}

}  // namespace

std::vector<Origin> trace_multiply(Machine& m, Multiply multiply, const Multiplied& values) {
  Provenance& provenance = m.result.provenance;
  const Form form = multiply.form;
  const int count = matrices(form) * form.shape.m * form.shape.n;
  const std::vector<Origin>& c = values.c.origins;
  m.cluster().steps += count;

  std::vector<Origin> causes = c;
  causes.resize(count);
  const bool has_padding = is_float(form.d) && std::ranges::any_of(m.result.buffers, [](const Buffer& one) {
                             return one.pitch > one.line_elements();
                           });
  for (int which = 0; which < 2; ++which) {
    if (std::ranges::any_of(multiply.factors[which], origin::is_faulty)) pass_faults_on(m, multiply, which, causes);
    if (has_padding) pass_padding_on(m, multiply, which, causes);
  }
  const std::vector<Shadow> shadows = is_float(form.d) ? shadows_of(multiply, values) : std::vector<Shadow>();
  // Only a plain sum of products can be followed.
  const bool followed = values.is_plain && form.bit_op != BitOp::xor_popc && !provenance.is_full();
  const auto index = static_cast<Origin>(followed ? provenance.add(std::move(multiply)) : 0);
  std::vector<Origin> d(count);
  for (int element = 0; element < count; ++element) {
    const Node node{Node::Kind::multiply,
                    form.d,
                    0,
                    m.site,
                    index,
                    static_cast<Origin>(element),
                    c.empty() ? origin::plain : c[element]};
    d[element] = followed ? provenance.add(node, causes[element])
                          : provenance.add_shared(Node::Kind::opaque, form.d, m.site, causes[element]);
    if (shadows.empty()) continue;
    const double value = reference::float_value(form.d, values.d[element]);
    d[element] = provenance.shade(d[element], shadows[element], value, form.d, m.site);
  }
  return d;
}

}  // namespace lw::emulator
